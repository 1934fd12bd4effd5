package accuracy

import (
	"cmp"
	"math"
	"slices"
)

// Metrics say how good a model is, by the truth. One that does not apply, or that the rows leave undefined, is nil.
type Metrics struct {
	Accuracy  *float64 `json:"accuracy,omitempty"`
	Precision *float64 `json:"precision,omitempty"`
	Recall    *float64 `json:"recall,omitempty"`
	AUC       *float64 `json:"auc,omitempty"`
	// MAE is the mean absolute error, and RMSE the root of the mean squared error.
	MAE  *float64 `json:"mae,omitempty"`
	RMSE *float64 `json:"rmse,omitempty"`
}

func ratio(part, whole int) *float64 {
	if whole == 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}

// Classifier counts a model's decisions against the true classes. Its zero value is empty.
type Classifier struct {
	// Threshold, if it is not nil, is what the score of class 1 must pass where there are two classes.
	Threshold *float64
	// Right counts those of the Decisions that are the true class.
	Decisions, Right int

	// found counts the decisions for class 1 that are right, and claimed all of them.
	found, claimed int
	// ranked has the decisions between two classes.
	ranked []scored
	// hasLogits says that some pair of scores was no pair of probabilities.
	hasLogits bool
}

// scored has the score of class 1, and its lead over that of class 0.
type scored struct {
	score, lead float64
	isPositive  bool
}

// AddVerdict counts a decision that came without scores.
func (c *Classifier) AddVerdict(isRight bool) {
	c.Decisions++
	if isRight {
		c.Right++
	}
}

// Add counts a decision that has a score for each class, or one score for class 1 of two. NaN is never right.
func (c *Classifier) Add(scores []float64, class int) {
	const pair = 2
	if len(scores) > pair {
		c.AddVerdict(Rule{}.decide(scores) == class)
		return
	}
	last := scores[len(scores)-1]
	entry := scored{score: last, lead: last, isPositive: class == 1}
	if len(scores) == pair {
		entry.lead -= scores[0]
		c.hasLogits = c.hasLogits || !AreProbabilities(scores)
	}
	c.ranked = append(c.ranked, entry)

	rule := Rule{Threshold: c.Threshold}
	decision := rule.decide(scores)
	if c.Threshold != nil && decision != undecided {
		decision = rule.decide([]float64{last})
	}
	c.AddVerdict(decision == class)
	if decision == 1 {
		c.claimed++
		c.found += class
	}
}

// Metrics gives the accuracy, and for two classes the precision, the recall and the AUC of class 1.
func (c *Classifier) Metrics() Metrics {
	positives := countPositives(c.ranked)
	return Metrics{
		Accuracy:  ratio(c.Right, c.Decisions),
		Precision: ratio(c.found, c.claimed),
		Recall:    ratio(c.found, positives),
		AUC:       c.areaUnderCurve(positives),
	}
}

func countPositives(entries []scored) (count int) {
	for _, entry := range entries {
		if entry.isPositive {
			count++
		}
	}
	return count
}

// areaUnderCurve is the chance that a row of class 1 outranks one of class 0, where a tie counts half.
func (c *Classifier) areaUnderCurve(positives int) *float64 {
	negatives := len(c.ranked) - positives
	hasNaN := slices.ContainsFunc(c.ranked, func(entry scored) bool { return math.IsNaN(entry.lead) })
	if positives == 0 || negatives == 0 || hasNaN {
		return nil
	}
	rank := func(entry scored) float64 {
		if c.hasLogits { // one logit says nothing without the other
			return entry.lead
		}
		return entry.score
	}
	slices.SortFunc(c.ranked, func(a, b scored) int { return cmp.Compare(rank(a), rank(b)) })
	var wins, negativesBelow float64
	for rest := c.ranked; len(rest) > 0; {
		ties := 1
		for ties < len(rest) && rank(rest[ties]) == rank(rest[0]) {
			ties++
		}
		tiedPositives := float64(countPositives(rest[:ties]))
		tiedNegatives := float64(ties) - tiedPositives
		wins += tiedPositives * (negativesBelow + tiedNegatives/2)
		negativesBelow += tiedNegatives
		rest = rest[ties:]
	}
	return new(wins / float64(positives) / float64(negatives))
}

// probabilitySlack allows for the rounding of 16 bits.
const probabilitySlack = 0.02

// IsProbability reports whether a score is from 0 to 1. NaN does not speak against it.
func IsProbability(score float64) bool {
	return !(score < -probabilitySlack || score > 1+probabilitySlack)
}

// AreProbabilities reports whether scores are each from 0 to 1 and, if there are several, add up to 1.
func AreProbabilities(scores []float64) bool {
	sum := 0.0
	for _, score := range scores {
		if !IsProbability(score) {
			return false
		}
		sum += score
	}
	return len(scores) == 1 || !(math.Abs(sum-1) > probabilitySlack)
}

// Regressor sums a model's errors against the true values. Its zero value is empty.
type Regressor struct {
	count          int
	absolute, norm float64
}

// Add counts one value. Both must be finite.
func (r *Regressor) Add(value, truth float64) {
	r.count++
	r.absolute += math.Abs(value - truth)
	r.norm = math.Hypot(r.norm, value-truth)
}

// Metrics gives the mean errors, which are finite.
func (r *Regressor) Metrics() Metrics {
	if r.count == 0 {
		return Metrics{}
	}
	count := float64(r.count)
	return Metrics{
		MAE:  new(min(r.absolute/count, math.MaxFloat64)),
		RMSE: new(min(r.norm/math.Sqrt(count), math.MaxFloat64)),
	}
}
