package mechanism

import (
	"path"
	"strings"
	"testing"

	"tare/internal/record"
)

func TestTheInnermostMarkerDecides(t *testing.T) {
	const send = "entry_SYSCALL_64;__sys_sendto;tcp_sendmsg;"
	const hook = send + "ip_queue_xmit;handle_softirqs;process_backlog;ip_rcv;nf_hook_slow;"
	var c Classifier
	for stack, want := range map[record.Stack]Name{
		record.UserSpace:                                                    "user",
		"entry_SYSCALL_64;fdget":                                            "syscall",
		send + "lock_sock_nested;_raw_spin_lock":                            "tcp",
		send + "_copy_from_iter":                                            "copy",
		hook + "nft_do_chain_ipv4;nft_cmp_eval":                             "filter-rules",
		hook + "nf_conntrack_in;__siphash":                                  "conntrack",
		hook + "nf_nat_inet_fn;nf_nat_packet":                               "nat",
		hook + "nf_nat_inet_fn;ipt_do_table":                                "balancer",
		hook + "nf_nat_inet_fn;nft_do_chain;nft_nat_eval;nf_nat_setup_info": "nat",
		send + "dev_hard_start_xmit;ena_start_xmit":                         "driver",
		send + "dev_hard_start_xmit;vxlan_xmit;kmem_cache_alloc":            "tunnel",
		send + "dev_hard_start_xmit;swiotlb_map;swiotlb_bounce;memcpy":      "bounce-buffers",
		send + "get_random_u32;crng_make_state;chacha_block_generic":        "syscall",
		"kthread;wg_packet_encrypt_worker;chacha_crypt_arch":                "crypto",
		"kthread;rcu_gp_kthread":                                            Other,
		"u":                                                                 Other,
	} {
		if got := c.Of(stack); got != want {
			t.Errorf("%s: got %s, want %s", stack, got, want)
		}
	}
}

func TestEveryPatternIsValid(t *testing.T) {
	for _, r := range table {
		for pattern := range strings.FieldsSeq(r.markers + " " + r.beneath) {
			if _, err := path.Match(pattern, ""); err != nil {
				t.Errorf("%s: %q: %v", r.name, pattern, err)
			}
		}
	}
}
