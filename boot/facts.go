package boot

import (
	"context"
	"fmt"
	"slices"

	"github.com/shirou/gopsutil/v3/common"
	"github.com/shirou/gopsutil/v3/process"
)

// local stops HOST_PROC from pointing gopsutil at another system's processes.
func local() context.Context {
	return context.WithValue(context.Background(), common.EnvKey, common.EnvMap{common.HostProcEnvKey: "/proc"})
}

// Name returns the program's name for display, or "" unless the instance is
// alive and its name can be read.
func (in Instance) Name() string {
	if liveness, _ := in.Liveness(); liveness != Alive {
		return ""
	}
	name, _ := (&process.Process{Pid: int32(in.PID)}).NameWithContext(local())
	return name
}

// Carrying lists the processes that were started with the environment variable
// name set to value. It cannot see into other users' processes, so an empty
// list is evidence and not proof.
func Carrying(name, value string) ([]int, error) {
	pids, err := process.PidsWithContext(local())
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var found []int
	for _, pid := range pids {
		if env, err := environ(pid); err == nil && slices.Contains(env, name+"="+value) {
			found = append(found, int(pid))
		}
	}
	return found, nil
}
