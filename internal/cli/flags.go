package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tare/internal/param"
	"tare/internal/plan"
	"tare/internal/run"
	"tare/internal/spell"
)

// A suiteFlag stands for a suite key. All of them append to one list, so that
// --subject and --context keep their order and every mistake is found at once.
type suiteFlag struct {
	name, takes string
	given       *[]plan.Flag
}

func (f suiteFlag) String() string { return "" }

// Type is "bool" for a switch, which takes nothing.
func (f suiteFlag) Type() string { return cmp.Or(f.takes, "bool") }

func (f suiteFlag) Set(value string) error {
	*f.given = append(*f.given, plan.Flag{Name: f.name, Value: value})
	return nil
}

// targetFlags name the subjects and say how to reach them.
type targetFlags struct {
	given                        []plan.Flag
	agent, kubeconfig, namespace string
}

func (t *targetFlags) add(cmd *cobra.Command, name, takes, help string, choices ...string) {
	cmd.Flags().Var(suiteFlag{name, takes, &t.given}, name, help)
	complete(cmd, name, choices)
}

func (t *targetFlags) register(cmd *cobra.Command, known plan.Catalogue) {
	cmd.Flags().SortFlags = false
	var kinds []string
	for _, kind := range known.Subjects {
		kinds = append(kinds, kind.Name)
	}
	t.add(cmd, "subject", "SUBJECT",
		"a set-up, as [NAME=]KIND[,key=value...]; repeats, and the first is the baseline", kinds...)
	t.add(cmd, "context", "NAME", "a cluster, by its kubectl context; repeats")
	cmd.Flags().StringVar(&t.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE`, as for kubectl")
	cmd.Flags().StringVarP(&t.namespace, "namespace", "n", "", "use the existing namespace `NAME` and make none")
	cmd.Flags().StringVar(&t.agent, "agent", "", "the static agent `FILE` to send to pods and hosts")
}

func (t *targetFlags) addImage(cmd *cobra.Command) {
	t.add(cmd, "image", "IMAGE", "the pods' image on every cluster whose subject names none")
}

func (t *targetFlags) options(log func(string)) run.Options {
	return run.Options{ID: run.NewID(), Agent: t.agent, Kubeconfig: t.kubeconfig, Namespace: t.namespace, Log: log}
}

// private returns the private values of the plan and of these flags.
func (t *targetFlags) private(p *plan.Plan) map[string]param.Identity {
	private := map[string]param.Identity{t.kubeconfig: param.FilePath, t.namespace: param.NamespaceName}
	delete(private, "")
	maps.Copy(private, p.Private)
	return private
}

// complete offers a flag's choices to the shell.
func complete(cmd *cobra.Command, flag string, choices []string) {
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func words[T ~string](values []T) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = string(v)
	}
	return texts
}

// flagError adds the nearest spelling to an unknown flag.
func flagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	typed := "--" + unknown.GetSpecifiedName()
	if _, near := spell.Nearest(typed, names); near && unknown.GetSpecifiedShortnames() == "" {
		return spell.Unknown("flag", typed, names)
	}
	return fmt.Errorf("%w; see `%s --help`", err, strings.TrimSpace(cmd.CommandPath()))
}
