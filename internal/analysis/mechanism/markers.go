package mechanism

// A row names the functions that mark a mechanism, as patterns with * in them. With beneath, it
// holds only where one of those functions called them. Of two rows that match, the first holds.
type row struct {
	name             Name
	markers, beneath string
}

// table has no row for locks, lists, the slab allocator or memcpy: they serve whoever called them.
// Names differ between kernels, and a function may be inlined into its caller, so each row has several.
var table = []row{
	{name: "user", markers: `\[user\]`},
	{name: "guest", markers: `kvm_arch_vcpu_ioctl_run vcpu_enter_guest vmx_* svm_*`},

	// A rule in a NAT chain chooses a backend, as kube-proxy's do.
	{name: "balancer", markers: ruleWalkers, beneath: `nf_nat_inet_fn`},
	{name: "balancer", markers: `ip_vs_*`},
	{name: "filter-rules", markers: ruleWalkers},
	{name: "nat", markers: `nf_nat_* __nf_nat_* l4proto_manip_pkt get_unique_tuple`},
	{name: "conntrack", markers: `nf_conntrack_* __nf_conntrack_* ____nf_conntrack_* nf_ct_* __nf_ct_*
		nf_confirm ipv?_conntrack_* resolve_normal_ct init_conntrack hash_conntrack_raw gc_worker`},
	{name: "ebpf", markers: `bpf_prog cls_bpf_* tcx_run __cgroup_bpf_run_* bpf_prog_run_* ___bpf_prog_run
		sk_psock_* tcp_bpf_* skb_do_redirect __bpf_redirect* sock_map_* sock_hash_*`},

	// The kernel's random numbers come from a cipher too.
	{name: "syscall", markers: `chacha*`, beneath: `crng_* get_random_* _get_random_bytes`},
	{name: "crypto", markers: `crypto_* *aesni* aes_* _aes* __aes* *gcm_* gcmaes_* xts_* *chacha* *poly1305*
		ghash_* skcipher_* curve25519* blake2s_* sha1_* sha256_* sha512_* encrypt_packet decrypt_packet
		wg_packet_encrypt_worker wg_packet_decrypt_worker fscrypt_* crypt_* kcryptd* dmcrypt_write tls_*`},
	{name: "tunnel", markers: `vxlan_* geneve_* udp_tunnel* iptunnel_* __iptunnel_* ip_tunnel_* ipip_* ipip6_*
		ip6_tnl_* gre_* ipgre_* tun_* wg_* xfrm_input* xfrm_output* xfrm4_output xfrm6_output xfrm?_rcv* esp_*
		esp4_* esp6_*`},
	{name: "bounce-buffers", markers: `swiotlb_* __swiotlb_*`},

	{name: "bridge", markers: `br_* __br_* fdb_find_rcu deliver_clone ovs_*`},
	{name: "macvlan", markers: `macvlan_* ipvlan_*`},
	{name: "veth", markers: `veth_* netkit_*`},
	{name: "routing", markers: `fib_* __fib_* fib4_* fib6_* ip_route_* ip6_route_* ip6_pol_route* __mkroute_*
		ip_forward* ip6_forward*`},
	{name: "queueing", markers: `__qdisc_run qdisc_watchdog* tbf_* fq_* htb_* netem_* cake_* pfifo_* bfifo_*`},
	{name: "segmentation", markers: `*_gso_segment skb_segment* __skb_udp_tunnel_segment *gro_receive*
		*_gro_complete skb_checksum_help __skb_checksum_complete`},
	{name: "copy", markers: `_copy_to_iter _copy_from_iter* copy_page_to_iter* copy_page_from_iter*
		copy_folio_from_iter* copy_user_* rep_movs_alternative __arch_copy_*_user csum_and_copy_* copyin copyout`},
	{name: "tcp", markers: `tcp_* __tcp_* tcp4_* tcp6_* inet_csk_* inet_twsk_* cubictcp_* bbr_*
		__inet_hash_connect __inet_stream_connect`},
	{name: "udp", markers: `udp_* __udp_* __udp4_* __udp6_* udpv6_*`},
	{name: "ip", markers: `ip_rcv* ip_list_rcv ip_local_* __ip_local_out ip_output ip_finish_output*
		__ip_finish_output ip_queue_xmit __ip_queue_xmit ip_send_* ip_do_fragment ip_defrag ip_build_and_send_pkt
		ip_protocol_deliver_rcu ipv6_rcv* ip6_input* ip6_output ip6_finish_output* ip6_xmit ip6_protocol_deliver_rcu
		neigh_* __dev_queue_xmit sch_direct_xmit netif_rx* __netif_rx netif_receive_* __netif_receive_*
		process_backlog net_rx_action net_tx_action`},
	// What a device runs beneath these, and no other row claims, is its driver's.
	{name: "driver", markers: `dev_hard_start_xmit __napi_poll handle_irq_event virtqueue_* vp_notify nvme_*
		virtblk_* virtio_queue_rq* scsi_*`},

	{name: "block", markers: `blk_* __blk_* blkdev_* submit_bio* __submit_bio* bio_* __bio_* loop_* lo_* dm_*
		__dm_* md_*`},
	{name: "filesystem", markers: `ext4_* __ext4_* jbd2_* kjournald2 xfs_* btrfs_* f2fs_* ovl_* nfs_* nfs4_*
		fuse_* ceph_* iomap_* __iomap_* filemap_* generic_file_* generic_perform_write shmem_* path_openat
		filename_lookup wb_workfn`},
	{name: "memory", markers: `__alloc_pages* __alloc_frozen_pages* __folio_alloc* clear_page* __free_pages*
		free_unref_* *free_frozen_pages handle_mm_fault do_user_addr_fault asm_exc_page_fault do_page_fault unmap_*
		do_mmap exit_mmap dup_mm* kswapd try_charge_memcg mem_cgroup_* __mem_cgroup_* *get_user_pages*
		*pin_user_pages*`},
	{name: "mitigations", markers: `srso_* retbleed_* __x86_return_thunk __x86_indirect_* its_* clear_bhb_loop
		*ibpb* *speculation_ctrl_update x86_spec_ctrl_*`},
	{name: "scheduler", markers: `schedule __schedule schedule_tail try_to_wake_up sched_ttwu_pending
		*sched_tick scheduler_tick sched_balance_* rebalance_domains wake_up_new_task finish_task_switch
		__switch_to*`},
	{name: "interrupts", markers: `asm_common_interrupt asm_sysvec_* el??_64_irq* __do_softirq handle_softirqs`},
	{name: "syscall", markers: `entry_SYSCALL_* entry_SYSRETQ_* do_syscall_64 syscall_return_via_sysret el0_svc
		el0t_64_sync*`},
}

const ruleWalkers = `nft_do_chain* ipt_do_table ip6t_do_table ebt_do_table ip_set_test`
