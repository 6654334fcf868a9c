package agent

import (
	"cmp"
	"fmt"
)

// Price is what an agent's model costs, in dollars per million tokens. A cache
// price that is nil is the input price.
type Price struct {
	Input      float64  `json:"input"`
	Output     float64  `json:"output"`
	CacheRead  *float64 `json:"cacheRead"`
	CacheWrite *float64 `json:"cacheWrite"`
}

// Priced returns the agent with a price for the tokens whose cost it does not report.
func (a Agent) Priced(p Price) Agent {
	a.price = &p
	return a
}

// Fill gives u a cost if it has tokens and none. A nil price changes nothing.
func (p *Price) Fill(u Usage) Usage {
	if p == nil || u.CostUSD != nil || u.Tokens() == 0 {
		return u
	}
	read, write := cmp.Or(p.CacheRead, &p.Input), cmp.Or(p.CacheWrite, &p.Input)
	u.CostUSD = new((float64(u.InputTokens)*p.Input + float64(u.OutputTokens)*p.Output +
		float64(u.CacheReadTokens)*(*read) + float64(u.CacheWriteTokens)*(*write)) / 1e6)
	return u
}

// FormatCost words an amount in US dollars. An unknown cost is not zero.
func FormatCost(usd *float64) string {
	if usd == nil {
		return "unknown"
	}
	return fmt.Sprintf("$%.4f", *usd)
}
