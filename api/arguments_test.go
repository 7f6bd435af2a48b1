package api

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
)

// A stock makes arguments of any type: from values that earlier calls returned, from extremes, and from mixtures of the two.
type stock struct {
	*rand.Rand
	kept  map[reflect.Type][]reflect.Value
	types []reflect.Type // in the order they were met, so that a seed repeats
}

var (
	extremeInts   = []int64{0, -1, 1 << 31, 1 << 40, math.MaxInt64, math.MinInt64}
	extremeFloats = []float64{0, -1, 1e300, 1e-320, math.NaN(), math.Inf(1), math.Inf(-1)}
	words         = []string{"", "a", "b", "new.npy", "new.nc", "new.csv", "fields.nc", "weights", "no/such/folder.npy", "run", ".", "\x00"}
)

func pick[V any](s *stock, values ...V) V { return values[s.IntN(len(values))] }

// keep stores a value. The first few of a type, which are the valid ones that a test starts with, always stay.
func (s *stock) keep(v reflect.Value) {
	const lasting, most = 6, 10
	switch have := s.kept[v.Type()]; {
	case v.IsZero():
	case have == nil:
		s.types, s.kept[v.Type()] = append(s.types, v.Type()), []reflect.Value{v}
	case len(have) < most:
		s.kept[v.Type()] = append(have, v)
	default:
		have[lasting+s.IntN(most-lasting)] = v
	}
}

func (s *stock) fitting(t reflect.Type) (values []reflect.Value) {
	for _, kind := range s.types {
		if kind == t || t.Kind() == reflect.Interface && kind.Implements(t) {
			values = append(values, s.kept[kind]...)
		}
	}
	return values
}

func own(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return strings.HasPrefix(t.PkgPath(), module)
}

// draw spoils each part of a value with a chance of one in odds.
func (s *stock) draw(t reflect.Type, odds int) reflect.Value {
	v, spoiled := reflect.New(t).Elem(), s.IntN(odds) == 0
	if known := s.fitting(t); len(known) > 0 && (!spoiled || s.IntN(2) == 0 && t.Kind() == reflect.Struct) {
		if v.Set(pick(s, known...)); spoiled && t.NumField() > 0 {
			if field := v.Field(s.IntN(t.NumField())); field.CanSet() {
				field.Set(s.draw(field.Type(), 1))
			}
		}
		return v
	}
	switch t.Kind() {
	case reflect.Bool:
		v.SetBool(s.IntN(2) == 0)
	case reflect.Int, reflect.Int64:
		if v.SetInt(pick[int64](s, 1, 2, 2, 3, 4)); spoiled {
			v.SetInt(pick(s, extremeInts...))
		}
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(pick[uint64](s, 0, 1, math.MaxUint64))
	case reflect.Float32, reflect.Float64:
		if v.SetFloat(pick(s, 0.25, 0.5, 1)); spoiled {
			v.SetFloat(pick(s, extremeFloats...))
		}
	case reflect.String:
		v.SetString(pick(s, words...))
	case reflect.Slice:
		for range pick(s, 0, 0, 1, 2, 2, 3, 4, 8) {
			v.Set(reflect.Append(v, s.draw(t.Elem(), max(odds, 3))))
		}
	case reflect.Array:
		for i := range v.Len() {
			v.Index(i).Set(s.draw(t.Elem(), odds))
		}
	case reflect.Map:
		if s.IntN(2) == 0 {
			v.Set(reflect.MakeMap(t))
			v.SetMapIndex(s.draw(t.Key(), odds), s.draw(t.Elem(), odds))
		}
	case reflect.Struct:
		for i := range t.NumField() {
			if v.Field(i).CanSet() && s.IntN(3) > 0 {
				v.Field(i).Set(s.draw(t.Field(i).Type, max(odds, 2)))
			}
		}
	case reflect.Pointer:
		if s.IntN(2) == 0 && !strings.HasSuffix(t.String(), "gorgonia.Node") { // that is only ever made by a graph
			v.Set(reflect.New(t.Elem()))
		}
	case reflect.Func:
		if s.IntN(2) == 0 {
			v.Set(reflect.MakeFunc(t, func([]reflect.Value) (results []reflect.Value) {
				for result := range t.Outs() {
					results = append(results, reflect.Zero(result))
				}
				return results
			}))
		}
	}
	return v
}
