package target

import (
	"errors"
	"testing"
)

func TestJudgeSSBD(t *testing.T) {
	if err := judgeSSBD([]string{"thread mitigated"}); err != nil {
		t.Error(err)
	}
	err := judgeSSBD([]string{"thread mitigated", "thread vulnerable"})
	if err == nil || errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("mixed threads: got %v, want a failure", err)
	}
	for _, states := range [][]string{
		nil, {"vulnerable"}, {"not vulnerable"}, {"thread vulnerable"}, {"unknown"}, {"globally mitigated"},
		{"thread force mitigated"},
	} {
		if err := judgeSSBD(states); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%q: got %v, want unsupported", states, err)
		}
	}
}
