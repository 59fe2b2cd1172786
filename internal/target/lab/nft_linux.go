package lab

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"tare/internal/target/lab/netns"
)

// nftBatch is how many rules or elements go in one message. A plain user
// cannot enlarge the socket's buffers for more.
const nftBatch = 100

// A ruleset is one nftables table of a node. Its first failure stays in err.
type ruleset struct {
	node    *node
	table   *nftables.Table
	pending int
	err     error
}

func (n *node) newRuleset(name string) (*ruleset, error) {
	if n.nft == nil {
		err := n.Do(func() (err error) {
			n.nft, err = nftables.New(nftables.AsLasting())
			return err
		})
		if err != nil {
			return nil, missingFeature("nftables", "nf_tables", err)
		}
	}
	return &ruleset{node: n, table: n.nft.AddTable(&nftables.Table{Name: name, Family: nftables.TableFamilyIPv4})}, nil
}

func (r *ruleset) chain(name string) *nftables.Chain {
	return r.node.nft.AddChain(&nftables.Chain{Name: name, Table: r.table})
}

func (r *ruleset) hook(
	name string, chainType nftables.ChainType, hook *nftables.ChainHook, priority *nftables.ChainPriority,
) *nftables.Chain {
	return r.node.nft.AddChain(&nftables.Chain{
		Name: name, Table: r.table, Type: chainType, Hooknum: hook, Priority: priority,
	})
}

// A clause is a test or an action of a rule.
type clause = []expr.Any

func (r *ruleset) add(chain *nftables.Chain, clauses ...clause) {
	r.node.nft.AddRule(&nftables.Rule{Table: r.table, Chain: chain, Exprs: slices.Concat(clauses...)})
	r.pending++
	if r.pending == nftBatch {
		_ = r.commit() // The last commit reports it.
	}
}

// longChain returns a chain that leads through so many rules. They lie in short
// chains that are linked last, as each commit goes over all that it can reach.
func (r *ruleset) longChain(name string, rules int, rule func(i int) []clause) *nftables.Chain {
	var parts []*nftables.Chain
	for i := range rules {
		if i%nftBatch == 0 {
			parts = append(parts, r.chain(fmt.Sprint(name, "-", len(parts))))
		}
		r.add(parts[len(parts)-1], rule(i)...)
	}
	all := r.chain(name)
	for _, part := range parts {
		r.add(all, jump(part))
	}
	return all
}

func (r *ruleset) commit() error {
	r.pending = 0
	if err := r.node.nft.Flush(); err != nil && r.err == nil {
		r.err = missingFeature("nftables with conntrack and NAT", "-a nft_ct nft_nat nft_masq nft_chain_nat",
			fmt.Errorf("load table %s in %s: %w", r.table.Name, r.node.Name, err))
	}
	return r.err
}

// bytesThrough sums the counters of a chain's rules.
func (r *ruleset) bytesThrough(chain *nftables.Chain, what string) counter {
	return counter{r.node.Name + " " + what, func() (total int64, err error) {
		rules, err := r.node.nft.GetRules(r.table, chain)
		for _, rule := range rules {
			for _, e := range rule.Exprs {
				if c, ok := e.(*expr.Counter); ok {
					total += int64(c.Bytes)
				}
			}
		}
		return total, err
	}}
}

// tuneConntrack lets closed connections go soon. The table's size is the
// machine's to set, and two minutes of a connection-rate test would fill it.
func (n *node) tuneConntrack() error {
	return n.Set(netns.Sysctls{
		"netfilter/nf_conntrack_tcp_timeout_time_wait": "1",
		"netfilter/nf_conntrack_tcp_timeout_close":     "1",
		// A packet outside the window would otherwise miss its NAT and reset the connection.
		"netfilter/nf_conntrack_tcp_be_liberal": "1",
	})
}

// Offsets in the IPv4 header.
const sourceOffset, destinationOffset = 12, 16

var (
	count  = clause{&expr.Counter{}}
	accept = clause{&expr.Verdict{Kind: expr.VerdictAccept}}
	drop   = clause{&expr.Verdict{Kind: expr.VerdictDrop}}
	// wasTranslated matches both directions of a connection that went through
	// DNAT. The bit is the kernel's IPS_DST_NAT.
	wasTranslated = conntrackHas(expr.CtKeySTATUS, 1<<5)
)

func jump(to *nftables.Chain) clause {
	return clause{&expr.Verdict{Kind: expr.VerdictJump, Chain: to.Name}}
}

func equals(data ...byte) expr.Any { return &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: data} }

func loadAddr(offset uint32) expr.Any {
	return &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: offset, Len: 4}
}

func addrIs(offset uint32, addr netip.Addr) clause {
	return clause{loadAddr(offset), equals(addr.AsSlice()...)}
}

func protocolIs(protocol byte) clause {
	return clause{&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1}, equals(protocol)}
}

func transportField(offset, length uint32) expr.Any {
	return &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: offset, Len: length}
}

func portWithin(first, last uint16) clause {
	return clause{transportField(2, 2), &expr.Range{
		Op: expr.CmpOpEq, Register: 1, FromData: binary.BigEndian.AppendUint16(nil, first),
		ToData: binary.BigEndian.AppendUint16(nil, last),
	}}
}

func conntrackHas(key expr.CtKey, bits uint32) clause {
	zero := make([]byte, 4)
	return clause{
		&expr.Ct{Register: 1, Key: key},
		&expr.Bitwise{
			SourceRegister: 1, DestRegister: 1, Len: 4, Mask: binary.NativeEndian.AppendUint32(nil, bits), Xor: zero,
		},
		&expr.Cmp{Op: expr.CmpOpNeq, Register: 1, Data: zero},
	}
}

// transports are the protocols that a service forwards.
var transports = []byte{unix.IPPROTO_TCP, unix.IPPROTO_UDP}
