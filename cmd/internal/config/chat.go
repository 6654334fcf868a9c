package config

// Chat says which of the flags that widen a task's reach a slash command may use.
type Chat struct {
	AllowUnsafe    bool `json:"allowUnsafe"`
	AllowVerify    bool `json:"allowVerify"`
	AllowScope     bool `json:"allowScope"`
	AllowSelectors bool `json:"allowSelectors"`
}
