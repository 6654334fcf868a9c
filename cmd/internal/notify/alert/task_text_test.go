package alert

import (
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

func TestDetailsSuitWhereTheTaskWasStarted(t *testing.T) {
	for chat, want := range map[task.Chat]string{
		{}: "\nDetails: clawtriage auto status ab12",
		{Channel: "telegram", To: "telegram:1001"}: "\nDetails: /automode status ab12",
	} {
		asking := task.Task{ID: "ab12", Spec: task.Spec{Chat: chat}, Question: &task.Question{}}
		for _, text := range []string{questionText(asking), outcomeText(asking)} {
			if !strings.HasSuffix(text, want) {
				t.Errorf("got %q, want it to end in %q", text, want)
			}
		}
	}
}
