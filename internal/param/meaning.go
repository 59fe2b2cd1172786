package param

// A Meaning is what analysis and reports must know of a setting. It is declared
// with the key and saved with the run, so that none of them knows a key by name.
type Meaning struct {
	// Private says what the value identifies, and is empty where it may be published.
	Private Identity `json:"private,omitempty"`
	About   Aspect   `json:"about,omitempty"`
	// IsDefault is set where the value is the key's default. A run from before
	// the key existed measured the same thing.
	IsDefault bool `json:"is-default,omitempty"`
}

// An Identity is the sort of thing that a private value names.
type Identity string

// The identities.
const (
	ClusterName   Identity = "cluster"
	NamespaceName Identity = "namespace"
	NodeName      Identity = "node"
	HostName      Identity = "host" // as ssh takes it, perhaps with a user and a port
	Address       Identity = "address"
	FilePath      Identity = "file"
	ImageName     Identity = "image"  // whose repository is private
	Labels        Identity = "labels" // key=value pairs, whose values are private
	URL           Identity = "url"    // whose host, user and query are private
	Headers       Identity = "header" // "Name: value" lines, whose values are private
	OtherName     Identity = "name"
)

// An Aspect is the one decision about a set-up, or about a load, that a setting belongs to.
type Aspect string

// The aspects of a subject.
const (
	Network    Aspect = "network"
	Link       Aspect = "link"
	MTU        Aspect = "mtu"
	Congestion Aspect = "congestion"
	Storage    Aspect = "storage"
	Kernel     Aspect = "kernel"
	Hardware   Aspect = "hardware"
	Placement  Aspect = "placement"
	Versions   Aspect = "versions"
	Runtime    Aspect = "runtime"
)

// The aspects of a workload that say how its load is made, and not what the load is.
const (
	Timing Aspect = "timing"
	Engine Aspect = "engine"
)

// Grace is the aspect of a workload's pause that is there to keep requests from failing.
const Grace Aspect = "grace"

// Background is the aspect of a workload's second load. Its key's Implied value is none.
const Background Aspect = "background"

// Private says what the key's values identify. Keys of free text and of files
// are private until they are declared Public.
func (k Key[T]) Private(identity Identity) Key[T] {
	k.decl.Private = identity
	return k
}

// Public declares that the key's values name nothing of the user's infrastructure.
func (k Key[T]) Public() Key[T] { return k.Private("") }

// About says which aspect the key belongs to.
func (k Key[T]) About(aspect Aspect) Key[T] {
	k.decl.About = aspect
	return k
}

// Meanings holds the meanings of settings by name. One that is absent is
// public, belongs to no aspect and is not at its default.
type Meanings map[string]Meaning

// MeaningsOf returns the meanings of the values, which decls declare. Of a
// sweep of defaults, the first is the default.
func MeaningsOf(decls []Decl, values Values) Meanings {
	meanings := Meanings{}
	for _, decl := range decls {
		value, given := values[decl.Name]
		defaults := decl.DefaultsAmong(values)
		isDefault := len(defaults) > 0 && value == defaults[0] || value == decl.Implied
		meaning := Meaning{Private: decl.Private, About: decl.About, IsDefault: isDefault}
		if given && meaning != (Meaning{}) {
			meanings[decl.Name] = meaning
		}
	}
	return meanings
}
