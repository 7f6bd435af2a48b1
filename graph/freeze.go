package graph

import (
	"fmt"
	"slices"
	"strings"
)

type freeze struct {
	prefix string
	frozen bool
}

// within reports whether a name is the given one, or lies in the scope of that name.
func within(name, scope string) bool {
	rest, found := strings.CutPrefix(name, scope)
	return scope == "" || found && (rest == "" || rest[0] == '.')
}

// Freeze stops the training of a scope's parameters, such as those of "encoder" or "block1.attention", or of one by
// its full name. The empty prefix means all. Running statistics in that scope stop too, and are used as in evaluation.
//
// It may be called before the model is built, or between any two steps.
// It is an error, now or when the model is built, if nothing has that prefix.
func (p *Parameters[T]) Freeze(prefix string) error { return p.setFrozen(prefix, true) }

// Unfreeze undoes [Parameters.Freeze] for a scope.
func (p *Parameters[T]) Unfreeze(prefix string) error { return p.setFrozen(prefix, false) }

func (p *Parameters[T]) setFrozen(prefix string, frozen bool) error {
	if p == nil {
		return errNoParameters
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	prefix = strings.TrimSuffix(prefix, ".")
	if built := slices.ContainsFunc(p.all, func(parameter *Parameter[T]) bool { return parameter.used }); built {
		if err := p.checkPrefix(prefix); err != nil {
			return fmt.Errorf("graph: %w", err)
		}
	}
	for _, parameter := range p.all {
		if within(parameter.Name, prefix) {
			parameter.freeze(frozen)
		}
	}
	p.freezes = append(slices.DeleteFunc(p.freezes, func(f freeze) bool {
		return within(f.prefix, prefix)
	}), freeze{prefix, frozen})
	return nil
}

func (p *Parameter[T]) freeze(frozen bool) { p.held, p.Trainable = frozen, !frozen && !p.state }

// Frozen reports whether the parameter is kept from changing, by [Parameters.Freeze] or by setting Trainable.
func (p Parameter[T]) Frozen() bool { return p.state && p.held || !p.state && !p.Trainable }

// checkPrefix needs the lock.
func (p *Parameters[T]) checkPrefix(prefix string) error {
	var scopes []string
	for _, parameter := range p.all {
		if within(parameter.Name, prefix) {
			return nil
		}
		top, _, _ := strings.Cut(parameter.Name, ".")
		scopes = append(scopes, top)
	}
	if prefix == "" {
		return nil
	}
	return fmt.Errorf("there is no parameter in %q to freeze or unfreeze: the model has %s",
		prefix, listed(slices.Compact(scopes)))
}

// checkFreezes finds a wrong prefix that was given before the model was built.
func (p *Parameters[T]) checkFreezes() error {
	p.lock.Lock()
	defer p.lock.Unlock()
	for _, f := range p.freezes {
		if err := p.checkPrefix(f.prefix); err != nil {
			return err
		}
	}
	return nil
}
