package agent

import (
	"context"
	"time"

	"github.com/shirou/gopsutil/v3/common"
	"github.com/shirou/gopsutil/v3/process"
)

// sampleTree describes the agent and its descendants. What a finished command
// left in the background is no longer among them. A process that cannot be read
// is no evidence of work.
func sampleTree(ctx context.Context, agent int) treeSample {
	ctx = context.WithValue(ctx, common.EnvKey, common.EnvMap{common.HostProcEnvKey: "/proc"})
	pids, _ := process.PidsWithContext(ctx)
	children := map[int32][]int32{}
	for _, pid := range pids {
		if parent, err := (&process.Process{Pid: pid}).PpidWithContext(ctx); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	tree := treeSample{}
	for next := []int32{int32(agent)}; len(next) > 0; next = next[1:] {
		pid := next[0]
		if _, seen := tree[pid]; seen { // a reused ID can make a loop
			continue
		}
		m := processSample{command: isCommand(int(pid), agent)}
		if times, err := (&process.Process{Pid: pid}).TimesWithContext(ctx); err == nil {
			m.cpu = time.Duration((times.User + times.System) * float64(time.Second))
		}
		tree[pid] = m
		next = append(next, children[pid]...)
	}
	return tree
}
