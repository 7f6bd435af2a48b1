package ir

import (
	"fmt"

	"gorgonia.org/gorgonia"
)

type failure struct{ error }

// Failf abandons the expression that is being built. The message follows the name of the op, as in "Add needs …".
func Failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

// Must is for the functions of package ops, when a formula uses them.
func Must(node *gorgonia.Node, err error) Term {
	if err != nil {
		Failf("failed: %w", err)
	}
	return Term{node}
}

// Catch turns a failure into an error that starts with the op's name. It must be deferred.
func Catch(op string, err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = fmt.Errorf("%s %w", op, cause.error)
	default:
		panic(cause)
	}
}

// An OpError is an op's failure at run time.
type OpError struct {
	Op  string
	Err error
}

func (e *OpError) Error() string { return e.Op + ": " + e.Err.Error() }
func (e *OpError) Unwrap() error { return e.Err }

// Recover turns a panic into an error. It must be deferred.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	case error:
		*err = fmt.Errorf("panic: %w", cause)
	default:
		*err = fmt.Errorf("panic: %v", cause)
	}
}

// must is for the functions of package sphere, on arguments that package ops has checked.
func must[T any](result T, err error) T {
	if err != nil {
		Failf("failed: %w", err)
	}
	return result
}
