package intake

import (
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// channelProof is how long the channels must work before that counts. A Gateway
// calls a channel ready during its first minutes, whether or not it has connected.
const channelProof = 5 * time.Minute

// channelMemory is what the patrol remembers of a serving Gateway's channels.
type channelMemory struct {
	// All of them have worked on this stamp since this time.
	InstallStamp string    `json:"basis,omitempty"`
	Since        time.Time `json:"since,omitzero"`
	Proven       bool      `json:"proven,omitempty"` // for channelProof
	// Worked is the start of the last such time that lasted for channelProof, on any stamp.
	Worked time.Time `json:"worked,omitzero"`

	FailingSince time.Time `json:"failingSince,omitzero"`
	Reported     bool      `json:"reported,omitempty"` // that series has an incident
}

func (m channelMemory) next(status openclaw.GatewayStatus, stamp string, now time.Time) channelMemory {
	switch {
	case len(status.FailingChannels) > 0:
		if m.FailingSince.IsZero() || m.FailingSince.After(now) {
			m.FailingSince = now.UTC()
		}
		return m
	case m.InstallStamp != stamp || !m.FailingSince.IsZero():
		return channelMemory{InstallStamp: stamp, Since: now.UTC(), Proven: m.Proven && m.InstallStamp == stamp, Worked: m.Worked}
	}
	if now.Sub(m.Since) >= channelProof {
		m.Proven, m.Worked = true, m.Since
	}
	return m
}

func (m channelMemory) isOverdue(limit time.Duration, now time.Time) bool {
	return !m.Reported && now.Sub(m.FailingSince) >= limit
}

// ChannelsWorked reports that every channel has worked with the present code and config,
// so that no change of those can be why one fails.
func (v *View) ChannelsWorked() bool {
	return v.patrol.Channels.Proven && v.patrol.Channels.InstallStamp == v.InstallStamp()
}

// ChannelsLastWorked is when the channels last began to work for long enough to count, or zero.
func (v *View) ChannelsLastWorked() time.Time { return v.patrol.Channels.Worked }
