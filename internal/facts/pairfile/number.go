package pairfile

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"linktest/internal/base/units"
)

// maxMessageBytes is far above any message, and below where a float64 skips whole numbers.
const maxMessageBytes = 1 << 50

var (
	// absent is how programs and people write that there is no figure.
	absent = []string{"", "-", "--", "–", "—", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"}

	// oneGroup matches 1,024 and 1.024, whose mark may part thousands or decimals.
	oneGroup = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	// grouped matches numbers whose thousands are parted, as 1,048,576 and 1.048.576,5 and 1 048 576.
	grouped = regexp.MustCompile(`^([1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:[\pZ'’]\d{3})+))([.,]\d+)?$`)
	digits  = regexp.MustCompile(`\d+`)
)

// number returns a field that is not negative, or NaN if it has no figure.
func (t *table) number(column string) float64 {
	text := t.Text(column)
	if slices.Contains(absent, strings.ToLower(text)) {
		return math.NaN()
	}
	plain := text
	if oneGroup.MatchString(text) {
		// Spreadsheets part fields by semicolons where the comma is the decimal mark.
		if strings.Contains(text, ",") != (t.Separator == ';') {
			t.Failf("%s is %q, where the mark may part thousands or decimals; "+
				"leave out a mark of thousands, or add a 0 to the decimals", column, text)
		}
	} else if parts := grouped.FindStringSubmatch(text); parts != nil {
		plain = strings.Join(digits.FindAllString(parts[1], -1), "") + parts[2]
	}
	value, err := strconv.ParseFloat(strings.Replace(plain, ",", ".", 1), 64)
	if err != nil || value < 0 || math.IsInf(value, 0) {
		t.Failf("%s is %q; write a number that is not negative, without a unit", column, text)
	}
	return value
}

// whole returns a field that must be a whole number.
func (t *table) whole(column string, limit int64) int64 {
	value := t.number(column)
	if value != math.Trunc(value) || value > float64(limit) {
		t.Failf("%s is %q; write a whole number from 0 to %d", column, t.Text(column), limit)
	}
	return int64(value)
}

// size returns a number of bytes, which may have a unit.
func (t *table) size(column string) int64 {
	if text := t.Text(column); strings.ContainsAny(text, "bBkKMG") {
		if size, err := units.ParseSize(text); err == nil {
			return size
		}
	}
	return t.whole(column, maxMessageBytes)
}
