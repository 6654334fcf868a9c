package claims_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/clawtriage/clawtriage/claims"
)

func Example() {
	dir, err := os.MkdirTemp("", "claims")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ctx, store := context.Background(), claims.Open(dir, claims.Options{})

	lease, err := store.Acquire(ctx, claims.Request{Installation: "blue", Resources: []string{"/srv/shared"}})
	if err != nil {
		panic(err)
	}
	_, err = store.Acquire(ctx, claims.Request{Installation: "green", Resources: []string{"/srv/shared"}})
	if conflict, ok := errors.AsType[*claims.ConflictError](err); ok {
		fmt.Println("held for", conflict.Claim.Installation, "by a live owner:", conflict.Live())
	}

	if err := lease.Release(ctx, "done"); err != nil {
		panic(err)
	}
	fmt.Println(lease.Claim().State)
	// Output:
	// held for blue by a live owner: true
	// released
}
