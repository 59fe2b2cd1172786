package packet

import "errors"

// An outcome is what became of packets of one size.
type outcome int

const (
	returned outcome = iota
	refused          // a kernel on either side knows that the path is too narrow
	lost
)

// How often a size must be lost while small packets return: to guide the search,
// and to confirm its end.
const (
	searchTries  = 4
	confirmTries = 12
)

// search finds the largest size from least to most that returns. Least is known to return.
func search(least, most int, try func(size, tries int) (outcome, error)) (Limit, error) {
	const attempts = 3
	for range attempts {
		// Most paths carry all that their endpoints send, so that comes first.
		for size, fails := most, most+1; least+1 < fails; size = (least + fails) / 2 {
			switch result, err := try(size, searchTries); {
			case err != nil:
				return Limit{}, err
			case result == returned:
				least = size
			default:
				fails = size
			}
		}
		if least >= most {
			return Limit{Path: most}, nil
		}
		if result, err := try(least+1, confirmTries); err != nil || result != returned {
			return Limit{Path: least, Silent: result == lost}, err
		}
		least++ // Those packets were lost by chance, and not for their size.
	}
	return Limit{}, errors.New("the path loses too many packets to tell what size it carries")
}
