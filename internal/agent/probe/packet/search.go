package packet

import "errors"

// A fate is what became of packets of one size.
type fate int

const (
	returned fate = iota
	refused       // a kernel at either end knows that the path is too narrow
	vanished
)

// How often a size must vanish while small packets return: to guide the search,
// and to confirm its end.
const (
	searchTries  = 4
	confirmTries = 12
)

// search finds the largest size from least to most that returns. Least does.
func search(least, most int, try func(size, tries int) (fate, error)) (Limit, error) {
	const attempts = 3
	for range attempts {
		// Most paths carry all that their ends send, so that comes first.
		for size, fails := most, most+1; least+1 < fails; size = (least + fails) / 2 {
			switch f, err := try(size, searchTries); {
			case err != nil:
				return Limit{}, err
			case f == returned:
				least = size
			default:
				fails = size
			}
		}
		if least >= most {
			return Limit{Path: most}, nil
		}
		if f, err := try(least+1, confirmTries); err != nil || f != returned {
			return Limit{Path: least, Silent: f == vanished}, err
		}
		least++ // Chance took those packets, and not their size.
	}
	return Limit{}, errors.New("the path loses too many packets to tell what size it carries")
}
