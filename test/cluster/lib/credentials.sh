# shellcheck shell=bash disable=SC2154
# Certificates, keys and kubeconfigs.

make_credentials() {
	local i who
	mkdir -m 700 "$pki"
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 \
		-subj "/CN=$name" -keyout "$pki/ca.key" -out "$pki/ca.crt" 2>/dev/null
	openssl ecparam -name prime256v1 -genkey -noout -out "$pki/sa.key"
	cert apiserver /CN=apiserver "IP:$net.1,IP:127.0.0.1,IP:10.96.0.1,DNS:kubernetes.default.svc"
	cert admin /O=system:masters/CN=admin
	for who in kube-controller-manager kube-scheduler kube-proxy; do cert $who /CN=system:$who; done
	for i in $(seq "$NODES"); do
		cert "node$i" "/O=system:nodes/CN=system:node:node$i" "IP:$net.1$i,IP:$net6::1$i"
		openssl genpkey -algorithm X25519 -out "$pki/node$i-tunnel.key"
	done
	for who in admin kube-controller-manager kube-scheduler kube-proxy $(seq -f node%g "$NODES"); do
		kubeconfig "$who" "$net.1:6443" >"$pki/$who.conf"
	done
	kubeconfig admin "127.0.0.1:$API_PORT" >"$dir/kubeconfig"
}

# cert FILE SUBJECT [ALTERNATIVE_NAMES]
cert() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 \
		-CA "$pki/ca.crt" -CAkey "$pki/ca.key" -subj "$2" -keyout "$pki/$1.key" -out "$pki/$1.crt" \
		-addext basicConstraints=CA:FALSE ${3:+-addext "subjectAltName=$3"} 2>/dev/null
}

# kubeconfig CERT SERVER
kubeconfig() {
	cat <<-END
		{"apiVersion": "v1", "kind": "Config", "current-context": "$name",
		 "contexts": [{"name": "$name", "context": {"cluster": "$name", "user": "$name"}}],
		 "clusters": [{"name": "$name", "cluster": {"server": "https://$2", "certificate-authority": "$pki/ca.crt"}}],
		 "users": [{"name": "$name", "user": {"client-certificate": "$pki/$1.crt", "client-key": "$pki/$1.key"}}]}
	END
}
