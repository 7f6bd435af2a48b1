package dataset

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// A Pair is two variables that depend on the direction of north, by their places in a list.
type Pair struct {
	// Kind is KindVector or KindStokes.
	Kind Kind
	// First is the eastward part or Q, and Second the northward part or U.
	First, Second int
}

// FindPairs returns the vectors and the Stokes parameters among the variables, for [NewVectors] and [NewPolarization].
// It goes by their standard names, names and units, and reads one field where those leave a doubt.
func FindPairs(variables ...*Fields) ([]Pair, error) {
	p := newPairFinder(variables, true)
	pairs := p.find()
	return pairs, p.err
}

type pairFinder struct {
	variables []*Fields
	// mayRead is false where a doubt is left in favour of a pair.
	mayRead bool
	byName  map[string]int
	taken   map[int]bool
	err     error
}

func newPairFinder(variables []*Fields, mayRead bool) *pairFinder {
	p := &pairFinder{variables: variables, mayRead: mayRead, byName: map[string]int{}, taken: map[int]bool{}}
	for i, f := range variables {
		p.byName[strings.ToLower(f.Name())] = i
	}
	return p
}

func (p *pairFinder) find() (pairs []Pair) {
	// A sky may have I, Q, U and V, so Stokes parameters come first.
	for _, find := range []func(first int) (Pair, bool){p.stokes, p.vectorByName, p.vectorByDescription} {
		for i := range p.variables {
			pair, found := find(i)
			if found && !p.taken[pair.First] && !p.taken[pair.Second] {
				pairs = append(pairs, pair)
				p.taken[pair.First], p.taken[pair.Second] = true, true
			}
		}
	}
	return pairs
}

// A twinRule turns the name of a first part into that of the second. It takes lower case.
type twinRule struct {
	first  *regexp.Regexp
	second string
}

func twinRules(pairs ...string) (rules []twinRule) {
	for pair := range slices.Chunk(pairs, 2) {
		rules = append(rules, twinRule{regexp.MustCompile(pair[0]), pair[1]})
	}
	return rules
}

func twinsOf(name string, rules []twinRule) (twins []string) {
	name = strings.ToLower(name)
	for _, rule := range rules {
		if rule.first.MatchString(name) {
			twins = append(twins, rule.first.ReplaceAllString(name, rule.second))
		}
	}
	return twins
}

var (
	// Standard names and long names say the direction in words.
	vectorWords = twinRules(
		`eastward`, `northward`,
		`zonal`, `meridional`,
		`(^|[ _])u([-_ ](?:component|wind|velocity|current))`, `${1}v$2`,
		`(^|_)x(_(?:wind|velocity|stress|transport|displacement))`, `${1}y$2`,
	)
	vectorNames = slices.Concat(vectorWords, twinRules(
		`^(\d*)u(\d*[mn]?|[aogst]|as|a\d+|wnd|wind|grd|vel|cur|curr|flx|bot|gos|gosa|ice|oe|met|stress|tau|-gwd)`+
			`(_.*|\d+m?)?$`,
		`${1}v$2$3`,
		`^(tau|si|wind_?|.*_)u(o|\d+m?)?$`, `${1}v$2`,
		`^(tau_?)x$`, `${1}y`,
		`(^|_)east($|_)`, `${1}north$2`,
		// ECMWF's stresses and fluxes
		`^ewss$`, `nsss`, `^iews$`, `inss`, `^metss$`, `mntss`, `^lgws$`, `mgws`, `^viwve$`, `viwvn`,
	))
	stokesNames = twinRules(
		`^q([-_ ]?(?:stokes|pol).*|_.*|map)?$`, `u$1`,
		`^(.*(?:stokes|pol[a-z]*|map)[-_ ]?)q$`, `${1}u`,
	)

	// A statistic of a part, other than its mean, does not turn as a vector does.
	statistics = wordsIn(
		`squared?|variance|[a-z0-9]+_var|deviation|std|stdev|sd|rms|error|err|sigma|noise|uncertainty|cov|` +
			`(?:max|min)(?:imum)?|derivative|product|count|flag|mask|qc`)
	statisticalMethods = regexp.MustCompile(`: *(?:variance|standard_deviation|m[axin]{2}imum|range|[a-z_]*square)`)
	polarWords         = wordsIn(`[qu]?(?:stokes|pol|polari[sz][a-z]*)[qu]?`)
	stokesPart         = wordsIn(`[qu][-_ ]?(?:stokes|pol[a-z]*)|stokes[-_ ]?[qu]`)
	velocityUnits      = regexp.MustCompile(`(?i)^(?:(?:[ck]?m|met(?:er|re)s?)(?: ?/ ?| per )(?:s|h)|` +
		`c?m[ .*]?s(?:ec)?[*^]*-1|knots?|kts?)`)
	partNames  = wordsIn(`[uv](?:a|as|o|wnd|wind|grd|vel)?`)
	directions = regexp.MustCompile(`(?:east|north)ward|(?:^|_)[xy]_`)
)

func isStatistic(f *Fields) bool {
	names := path.Base(f.Name()) + " " + f.Attribute("standard_name")
	return statistics.MatchString(names) || statisticalMethods.MatchString(f.Attribute("cell_methods"))
}

// named returns the variable in f's group that has one of the names, and could be f's partner.
func (p *pairFinder) named(f *Fields, names []string) (index int, found bool) {
	group, _ := path.Split(strings.ToLower(f.Name()))
	for _, name := range names {
		index, found = p.byName[group+name]
		if found && couldPair(f, p.variables[index]) {
			return index, true
		}
	}
	return 0, false
}

func couldPair(a, b *Fields) bool {
	sameUnits := a.Units() == b.Units() || a.Units() == "" || b.Units() == ""
	samePoints := a.Grid() == b.Grid() && slices.Equal(a.Shape(), b.Shape())
	return a != b && samePoints && sameUnits && !isStatistic(a) && !isStatistic(b)
}

func (p *pairFinder) stokes(first int) (Pair, bool) {
	q := p.variables[first]
	second, found := p.named(q, twinsOf(path.Base(q.Name()), stokesNames))
	pair := Pair{KindStokes, first, second}
	if !found || polarWords.MatchString(q.Name()+" "+q.Attribute("long_name")) {
		return pair, found
	}
	// In a weather file q and u are the humidity and a wind.
	u := p.variables[second]
	hasStandardName := q.Attribute("standard_name") != "" || u.Attribute("standard_name") != ""
	if q.Units() != u.Units() || hasStandardName || velocityUnits.MatchString(u.Units()) {
		return pair, false
	}
	_, hasIntensity := p.named(q, []string{"i"})
	_, hasWind := p.named(u, twinsOf(path.Base(u.Name()), vectorNames))
	hasSkyCards := q.Attribute(stored.PolarizationConvention) != "" || q.Attribute(stored.SkyFrame) != ""
	if hasSkyCards || hasIntensity || !noUnits.MatchString(q.Units()) {
		return pair, true
	}
	loneMap := q.Grid().Kind() == sphere.KindHEALPix && len(q.Shape()) == 0
	return pair, loneMap && !hasWind && (q.Name() != "q" || p.neverNegative(q) == nil)
}

// neverNegative returns the first field, or nil if that has a negative value or is not to be read.
func (p *pairFinder) neverNegative(f *Fields) []float64 {
	if !p.mayRead || p.err != nil {
		return nil
	}
	var field []float64
	field, _, p.err = f.ReadMasked(nil, 0, 1)
	if slices.ContainsFunc(field, func(v float64) bool { return v < 0 }) {
		return nil
	}
	return field
}

func (p *pairFinder) vectorByName(first int) (Pair, bool) {
	u := p.variables[first]
	second, found := p.named(u, twinsOf(path.Base(u.Name()), vectorNames))
	if !found {
		return Pair{}, false
	}
	pair, v := Pair{KindVector, first, second}, p.variables[second]
	east, north := u.Attribute("standard_name"), v.Attribute("standard_name")
	switch {
	case east != "" && north != "" && directions.MatchString(east+" "+north):
		return pair, slices.Contains(twinsOf(east, vectorWords), strings.ToLower(north))
	case describesPart(u) || describesPart(v):
		return pair, !strings.Contains(east, "northward") && !strings.Contains(north, "eastward")
	}
	return pair, !p.areDensities(u, v)
}

// describesPart reports whether a variable's attributes are those of one part of a vector.
func describesPart(f *Fields) bool {
	description := f.Attribute("standard_name") + " " + strings.ToLower(f.Attribute("long_name"))
	named := partNames.MatchString(f.Name())
	return !isStatistic(f) && (directions.MatchString(description) || named && velocityUnits.MatchString(f.Units()))
}

// isLonePart reports whether a variable that is in no pair is described as a part of one.
func isLonePart(f *Fields) bool { return describesPart(f) || stokesPart.MatchString(f.Name()) }

// areDensities tells variables that are merely named u and v, such as the two species of a reaction. The parts of
// a vector go once round the circle at a pole, so one that is never negative must fade away there.
func (p *pairFinder) areDensities(u, v *Fields) bool {
	const faded = 0.75
	rings, reachesPole := u.Grid().Rings(), false
	for _, f := range []*Fields{u, v} {
		field := p.neverNegative(f)
		if rings == nil || field == nil {
			return false
		}
		polar := field[:rings[0].Points]
		reachesPole = reachesPole || floats.Sum(polar)/float64(len(polar)) > faded*floats.Sum(field)/float64(len(field))
	}
	return reachesPole
}

// vectorByDescription pairs variables of any names, if just one answers the first's standard name or long name.
func (p *pairFinder) vectorByDescription(first int) (Pair, bool) {
	u := p.variables[first]
	for _, attribute := range []string{"standard_name", "long_name"} {
		twins := twinsOf(u.Attribute(attribute), vectorWords)
		if twins == nil || p.taken[first] {
			continue
		}
		var answers []int
		for i, v := range p.variables {
			answered := slices.Contains(twins, strings.ToLower(v.Attribute(attribute)))
			if answered && !p.taken[i] && couldPair(u, v) && atSameCoordinates(u, v) {
				answers = append(answers, i)
			}
		}
		if len(answers) == 1 {
			return Pair{KindVector, first, answers[0]}, true
		}
	}
	return Pair{}, false
}

// atSameCoordinates tells a wind at 10 m from one at 100 m.
func atSameCoordinates(a, b *Fields) bool {
	return slices.EqualFunc(a.Scalars(), b.Scalars(), func(x, y Axis) bool { return slices.Equal(x.Values, y.Values) })
}
