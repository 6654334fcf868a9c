package embedded

import (
	"errors"
	"testing"
)

// These commands are only parsed.
func TestGuardServices(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		"systemctl --user restart openclaw-gateway", "true && sudo -n /bin/systemctl 'stop' x", "echo $(launchctl kickstart x)",
		`bash -lc "openclaw gateway restart"`, "A=1 openclaw --profile p gateway --port 1 &", "node /x/openclaw.mjs daemon start",
		"npx openclaw@latest update", "eval openclaw gateway stop", "kill 12345", "Restart-Service x",
	} {
		if err := guardServices(command); !errors.Is(err, errService) {
			t.Errorf("%s: %v", command, err)
		}
	}
	for _, command := range []string{
		"systemctl --user status openclaw-gateway", "echo systemctl restart x", "openclaw gateway status --json", "openclaw doctor --fix",
		"openclaw config set gateway.mode local", "openclaw config get gateway", "openclaw update --no-restart", "kill -0 12345", "grep 'gateway restart' log",
	} {
		if err := guardServices(command); err != nil {
			t.Errorf("%s: %v", command, err)
		}
	}
	if guardServices("echo 'open") == nil {
		t.Error("a command that cannot be parsed was let through")
	}
}
