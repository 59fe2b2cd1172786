package lab

import (
	"cmp"
	"time"

	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/target/lab/cni"
	"tare/internal/text"
	"tare/internal/unit"
)

var (
	configKey = param.File("config",
		"CNI configuration; ${NODE}, ${POD}, ${POD_RANGE}, ${UPLINK} and ${MTU} are filled in").
		Required().About(param.Network).Saved(configToSave)
	binKey = param.File("bin", "folder of the plugins (default: /opt/cni/bin, /usr/lib/cni and /usr/libexec/cni)").
		About(param.Network)
	pluginTimeoutKey = param.Duration("plugin-timeout", "how long one call of a plugin may take",
		10*time.Millisecond, time.Minute).Default(10 * time.Second).About(param.Network)
)

func configToSave(path string) (string, error) {
	content, err := text.ReadFile(path, unit.MiB)
	return content, cmp.Or(err, param.CheckNoSecretIn(content))
}

func describeCNI(s spec, p *target.Description) error {
	p.Offers = append(p.Offers, target.HasAttach)
	path, given := configKey.Lookup(s.Options)
	if !given {
		return nil // Whoever parses the options says that it is required.
	}
	_, err := cni.Read(path)
	return err
}
