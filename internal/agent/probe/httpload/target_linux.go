package httpload

import (
	"context"
	"errors"

	"tare/internal/agent/probe/ask"
)

// RunTarget is the client of one trial against the user's own server. It calls hold once its
// connections are open. A reply is good if it comes whole, with a status that the target accepts.
func RunTarget(ctx context.Context, r TargetRequest, hold func() error) (ask.Tally, error) {
	config, err := r.Target.TLS()
	if err != nil {
		return ask.Tally{}, err
	}
	message, err := r.Target.Message(r.KeepAlive)
	if err != nil {
		return ask.Tally{}, err
	}
	credit := int64(burstCredit)
	return ask.RunTCP(ctx, r.Spec, ask.Protocol{
		TLS: config, Resend: r.Target.IsIdempotent(), AnyServer: true,
		NewCodec: func() ask.Codec {
			return &targetCodec{
				TargetRequest: &r, message: message, credit: &credit,
				reader: ReplyReader{HeadOnly: r.Target.Method == "HEAD"},
			}
		},
	}, hold)
}

// burstCredit is how many bytes the replies of a trial may together exceed their ReplyBytes by.
const burstCredit = 128 << 10

var errOverAllowance = errors.New("the replies have grown beyond what max-load= allows at this rate; lower offered=")

type targetCodec struct {
	*TargetRequest
	message []byte
	reader  ReplyReader
	// credit is how many more bytes may come on all connections together.
	credit *int64
}

func (c *targetCodec) Request() []byte {
	c.reader.Reset()
	*c.credit += c.ReplyBytes
	return c.message
}

func (c *targetCodec) Feed(p []byte) (ask.Reply, bool, error) {
	if *c.credit -= int64(len(p)); c.ReplyBytes > 0 && *c.credit < 0 {
		return ask.Reply{}, false, errOverAllowance
	}
	reply, whole, err := c.reader.Feed(p)
	return c.judge(reply), whole, err
}

func (c *targetCodec) Closed() (ask.Reply, bool) {
	reply, whole := c.reader.Closed()
	return c.judge(reply), whole
}

func (c *targetCodec) judge(r Reply) ask.Reply {
	return ask.Reply{Code: ask.Code(r.Status), Good: c.Target.Accepts(r.Status), Last: r.Last || !c.KeepAlive}
}
