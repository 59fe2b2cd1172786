# shellcheck shell=bash disable=SC2154
# Storage: on each worker, one disk for each class, and a folder on it for each volume.
# The disk of class "fscrypt" is like that of "local", but encrypts its volumes.

storage_classes=(local fscrypt)
volumes_per_disk=4
volume_gib=10 # the disks are sparse files

# On a worker: makes its disks.
mount_disks() {
	local class loop k
	for class in "${storage_classes[@]}"; do
		truncate -s $((volumes_per_disk * volume_gib + 1))G "$home/$class.img"
		# Nothing is left to initialise later, which would disturb a measurement.
		mkfs.ext4 -q -O encrypt -m 0 -N 16384 -J size=32 -E lazy_itable_init=0,lazy_journal_init=0 "$home/$class.img"
		# Without direct I/O the machine would cache the file. Detached while in use, the device goes with the mount.
		loop=$(losetup --find --show --direct-io=on "$home/$class.img")
		mkdir -p "/var/lib/disks/$class"
		mount "$loop" "/var/lib/disks/$class"
		losetup --detach "$loop"
		mkdir "/var/lib/disks/$class/volumes"
		[[ $class != fscrypt ]] || "$dir/bin/nodetool" fscrypt "/var/lib/disks/$class/volumes"
		for k in $(seq $volumes_per_disk); do mkdir "/var/lib/disks/$class/volumes/$k"; done
	done
}

# On a worker: wipes each of its volumes that a claim has released, and offers it again.
recycle_volumes() {
	local phase volume
	while :; do
		kubectl get pv --selector="node=$node" --watch -o 'jsonpath={.metadata.name} {.status.phase}{"\n"}' |
			while read -r volume phase; do
				[[ $phase != Released ]] || recycle "$volume" || true
			done || true
		sleep 1
	done
}

recycle() {
	local phase path claim
	# The event may be stale, and the volume in use again.
	read -r phase path claim <<<"$(kubectl get pv "$1" -o 'jsonpath={.status.phase} {.spec.local.path} {.spec.claimRef.uid}')"
	[[ $phase == Released && $claim && $path == /var/lib/disks/*/volumes/? ]] || return 0
	rm -rf --one-file-system "$path" && mkdir "$path" &&
		kubectl patch pv "$1" --type=json -p '[{"op": "remove", "path": "/spec/claimRef"}]' &&
		fstrim "${path%/volumes/*}"
}

volume_manifests() {
	local class i k
	for class in "${storage_classes[@]}"; do
		cat <<END
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: $class}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
END
		for i in $(seq "$NODES"); do
			for k in $(seq $volumes_per_disk); do
				cat <<END
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node$i-$class-$k, labels: {node: node$i}}
spec:
  storageClassName: $class
  capacity: {storage: ${volume_gib}Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /var/lib/disks/$class/volumes/$k}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node$i]}]}]}}
END
			done
		done
	done
}
