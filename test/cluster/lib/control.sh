# shellcheck shell=bash disable=SC2154
# The control plane, which runs in the hub's network namespace.

run_control() {
	# In memory, etcd does not wait for the disk that tests are loading.
	mkdir -p "$dir/etcd"
	mount -t tmpfs -o mode=700 tmpfs "$dir/etcd"
	in_hub etcd --data-dir="$dir/etcd" --logger=zap \
		--listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379 \
		--listen-peer-urls=http://127.0.0.1:2380
	start_apiserver

	"$dir/bin/nodetool" relay "127.0.0.1:$API_PORT" "$prefix-hub" 127.0.0.1:6443 2>"$dir/log/relay.log" &

	await kubectl get --raw=/readyz
	touch "$dir/api-ready"
	# The default limits on requests would cap the tests of scale.
	in_hub kube-controller-manager --kubeconfig="$pki/kube-controller-manager.conf" --leader-elect=false \
		--secure-port=0 --use-service-account-credentials --root-ca-file="$pki/ca.crt" \
		--service-account-private-key-file="$pki/sa.key" --flex-volume-plugin-dir="$dir/flex" \
		--kube-api-qps=200 --kube-api-burst=400
	in_hub kube-scheduler --kubeconfig="$pki/kube-scheduler.conf" --leader-elect=false --secure-port=0 \
		--kube-api-qps=1000 --kube-api-burst=1000
	serve_api_commands
}

in_hub() { unhurried nsenter --net="/run/netns/$prefix-hub" "$@" >>"$dir/log/$1.log" 2>&1 & }

start_apiserver() {
	# An etcd before 3.5.13 cannot feed streaming lists, and a watch without a resourceVersion then fails.
	local gates=()
	printf '3.5.13\n%s\n' "$(etcd --version | awk 'NR == 1 {print $3}')" | sort -CV ||
		gates=(--feature-gates=WatchList=false)
	in_hub kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$net.1" "${gates[@]}" \
		--service-cluster-ip-range="$services,$services6" --authorization-mode=Node,RBAC --allow-privileged \
		--client-ca-file="$pki/ca.crt" --enable-admission-plugins=PodNodeSelector \
		--tls-cert-file="$pki/apiserver.crt" --tls-private-key-file="$pki/apiserver.key" \
		--kubelet-preferred-address-types=InternalIP --kubelet-certificate-authority="$pki/ca.crt" \
		--kubelet-client-certificate="$pki/admin.crt" --kubelet-client-key="$pki/admin.key" \
		--service-account-issuer=https://kubernetes.default.svc \
		--service-account-key-file="$pki/sa.key" --service-account-signing-key-file="$pki/sa.key"
	apiserver=$!
}

# Kills and starts the API server as api.sh asks.
serve_api_commands() {
	local request
	mkfifo -m 600 "$dir/api-commands"
	while read -r request; do
		if [[ $request == stop && $apiserver ]]; then
			kill -KILL "$apiserver" || true
			wait "$apiserver" || true
			apiserver=
		elif [[ $request == start && -z $apiserver ]]; then
			start_apiserver
		fi
	done <>"$dir/api-commands"
}
