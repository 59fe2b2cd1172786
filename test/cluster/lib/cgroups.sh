# shellcheck shell=bash disable=SC2154
# Each part has its own cgroups: they give each kubelet its own tree, and let down.sh find every process.

# join_cgroups NAME: moves this shell into new cgroups of that name.
join_cgroups() {
	local mount path group
	if unified_cgroups; then
		# A cgroup v2 that holds processes cannot hand controllers down, so the caller's will not do as the parent.
		echo +cpu +cpuset +memory +pids >/sys/fs/cgroup/cgroup.subtree_control
		mkdir "/sys/fs/cgroup/$1"
		echo $BASHPID >"/sys/fs/cgroup/$1/cgroup.procs"
		return
	fi
	# Below the caller's, so that its limits still hold.
	while IFS=: read -r _ mount path; do
		mount=${mount#name=}
		mount=/sys/fs/cgroup/${mount:-unified}
		[[ -d $mount ]] || continue
		group=$mount${path%/}/$1
		mkdir "$group"
		if [[ $mount == */cpuset ]]; then # a new cpuset is empty and takes no process
			cat "$group/../cpuset.cpus" >"$group/cpuset.cpus"
			cat "$group/../cpuset.mems" >"$group/cpuset.mems"
		fi
		echo $BASHPID >"$group/cgroup.procs"
	done <<<"$(</proc/self/cgroup)"
}

# delegate_cgroup NAME: on cgroup v2, empties that cgroup of this shell, so that its children can have controllers.
delegate_cgroup() {
	unified_cgroups || return 0
	local group=/sys/fs/cgroup/$1
	mkdir "$group/init"
	echo $BASHPID >"$group/init/cgroup.procs"
	sed 's/[^ ]\+/+&/g' "$group/cgroup.controllers" >"$group/cgroup.subtree_control"
}

# Mounted anew, /sys shows this node's links, and each hierarchy starts at this node's cgroup.
remount_sys() {
	local mount options unified=
	! unified_cgroups || unified=yes
	umount -R /sys
	mount -t sysfs sysfs /sys
	if [[ $unified ]]; then
		mount -t cgroup2 cgroup2 /sys/fs/cgroup
		return
	fi
	mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
	while IFS=: read -r _ options _; do
		mount=${options#name=}
		mount=/sys/fs/cgroup/${mount:-unified}
		mkdir "$mount"
		case $options in
		'') mount -t cgroup2 cgroup2 "$mount" ;;
		name=*) mount -t cgroup -o "none,$options" cgroup "$mount" ;;
		*) mount -t cgroup -o "$options" cgroup "$mount" ;;
		esac
	done <<<"$(</proc/self/cgroup)"
}
