package config

// Chat says which of the flags that widen a task's reach a slash command may use.
type Chat struct {
	AllowUnsafe    bool `json:"allowUnsafe" help:"Allow --unsafe from chat"`
	AllowVerify    bool `json:"allowVerify" help:"Allow --verify"`
	AllowScope     bool `json:"allowScope" help:"Allow --scope"`
	AllowSelectors bool `json:"allowSelectors" help:"Allow --state-dir, --profile and --openclaw"`
}
