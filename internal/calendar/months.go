package calendar

import "math"

// EndsMonth reports whether a date is on the last day of its month.
func (c Calendar) EndsMonth(d Date) bool { return c.After(d, secondsPerDay).Month != d.Month }

// MonthsAfter returns the same time of day some months later, on the given day of that month or
// else on the last before it.
func (c Calendar) MonthsAfter(d Date, months, day int) Date {
	count := d.Month - 1 + months
	month := (count%12 + 12) % 12
	d.Year, d.Month, d.Day = d.Year+(count-month)/12, month+1, day
	for d.Day > 1 && !c.Has(d) {
		d.Day--
	}
	return d
}

// AsFarInto returns the moment that is as far through a later month as a date is through its own.
// So the middles of months stay middles.
func (c Calendar) AsFarInto(d Date, months int) Date {
	start := func(later int) Date { return c.MonthsAfter(Date{Year: d.Year, Month: d.Month}, later, 1) }
	share := c.Between(start(0), d) / c.Between(start(0), start(1))
	return c.After(start(months), math.Round(share*c.Between(start(months), start(months+1))))
}
