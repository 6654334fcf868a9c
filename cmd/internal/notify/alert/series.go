package alert

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

// countEvery is the longest that a like failure goes untold. A series that has been quiet for as long is over.
const countEvery = 24 * time.Hour

// singleOutages is how many outages of a series are told one by one.
const singleOutages = 3

// A series is a run of like failures, which share their alerts for as long as they stand alike.
type series struct {
	Count int       `json:"count"`
	First time.Time `json:"first"` // when the earliest failed

	// The last alert: when it was, the count in it, and where its incident stood.
	Told      time.Time `json:"told"`
	ToldCount int       `json:"toldCount"`
	Standing  string    `json:"standing"`
	Details   []string  `json:"details"` // the reasons told for that standing

	Untold incident.ID `json:"untold,omitempty"` // the newest failure that no alert has counted
}

// A notice is an alert about an incident, before it is known whether it is shared.
type notice struct {
	inc       incident.Incident
	key, kind string
	when      time.Time
	text      string
	isFirst   bool   // nothing has been told of the incident
	detail    string // what it tells, besides where the incident stands
}

// likeness is the same for failures that differ only in when they ran.
func likeness(inc incident.Incident) string {
	what := []string{string(inc.Diagnosis.Cause), inc.Target, inc.Failure.Result.Reason}
	if inc.Diagnosis.Cause == cause.Unknown {
		what = append(what, inc.Diagnosis.Evidence...)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q", inc.Failure.Kind, what)))
}

// shareable reports a failed update that had no attempt, or an outage that a restart alone has ended.
// Of any other incident, and of one that the user took up, all is told.
func shareable(inc incident.Incident) bool {
	switch last := inc.LastAttempt(); {
	case !inc.Reopened.IsZero():
		return false
	case last == nil:
		return inc.Failure.Kind == openclaw.UpdateFailure
	default:
		onlyRestarted := slices.Equal(last.Remedies, []incident.Remedy{{Command: remedy.Restart.What}}) &&
			len(last.Restores) == 0 && last.Agent == ""
		return inc.Failure.Kind == openclaw.Outage && inc.State == incident.Repaired && onlyRestarted
	}
}

func (s *scan) standing(inc incident.Incident) string {
	switch {
	case s.obstacle(inc) != "":
		return "blocked"
	case busy(inc.State):
		return "busy"
	case inc.Report == nil:
		return string(inc.State)
	}
	return fmt.Sprint(inc.State, " ", inc.Report.Status())
}

// patience is how long a new incident may wait to be told together with its verdict.
func (s *scan) patience(inc incident.Incident) time.Duration {
	// A queued incident has a reason once it has to wait.
	inWork := inc.State == incident.Working || (inc.State == incident.Queued && inc.Reason == "")
	_, inSeries := s.before.Series[likeness(inc)]
	isLike := func(n notice) bool { return likeness(n.inc) == likeness(inc) }
	switch {
	case inWork && inSeries && inc.Failure.Kind == openclaw.Outage:
		return restartWait
	case !inWork || len(inc.Attempts) > 0:
		return 0
	case shareable(inc) && (inSeries || slices.ContainsFunc(s.notices, isLike)):
		return longWait // only the verdict can be news
	}
	return firstChecks
}

// countDue reports whether the untold failures are worth an alert: at the tenth, the hundredth, and daily.
func (r series) countDue(now time.Time) bool {
	moreDigits := len(strconv.Itoa(r.Count)) > len(strconv.Itoa(r.ToldCount))
	return r.Untold != "" && (moreDigits || r.dayOld(now))
}

func (r series) dayOld(now time.Time) bool { return now.Sub(r.Told).Abs() >= countEvery }

func (m memory) countDue(now time.Time) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.Series)), func(r series) bool { return r.countDue(now) })
}

func (r *series) count(inc incident.Incident) {
	if r.Count++; r.First.IsZero() || inc.Time.Before(r.First) {
		r.First = inc.Time
	}
}

// admit counts a notice, and reports whether it tells anything new.
func (r *series) admit(n notice, standing string) (isNews bool) {
	if n.isFirst {
		r.count(n.inc)
		r.Untold = n.inc.ID
	}
	if standing != r.Standing {
		r.Standing, r.Details = standing, nil
	} else if n.isFirst {
		return n.inc.Failure.Kind == openclaw.Outage && r.Count <= singleOutages
	} else if slices.Contains(r.Details, n.detail) {
		return false
	}
	r.Details = append(slices.Clip(r.Details), n.detail)
	return true
}

// share turns the notices into alerts, one for all that stand alike. incidents are newest first.
func (s *scan) share(incidents []incident.Incident) {
	s.series = map[string]series{}
	for key, r := range s.before.Series {
		if r.Untold != "" || !r.dayOld(s.now) {
			s.series[key] = r
		}
	}
	news := map[string][]notice{}
	for _, n := range slices.Backward(s.notices) {
		key := likeness(n.inc)
		if !shareable(n.inc) {
			s.tell(n, series{})
			if r, found := s.series[key]; found {
				r.Standing = "" // so the next like failure is news
				s.series[key] = r
			}
			continue
		}
		r, found := s.series[key]
		if !found {
			r = s.newSeries(key, incidents)
		}
		isNews := r.admit(n, s.standing(n.inc))
		if i := slices.IndexFunc(news[key], func(older notice) bool {
			return s.standing(older.inc) == r.Standing && (older.kind == stuck) == (n.kind == stuck)
		}); i >= 0 {
			news[key][i] = n // the newest speaks for all
		} else if isNews {
			news[key] = append(news[key], n)
		}
		s.series[key] = r
	}
	for key, r := range s.series {
		if len(news[key]) == 0 && !r.countDue(s.now) {
			continue
		}
		if len(news[key]) == 0 {
			news[key] = s.countNotice(key, r, incidents)
		}
		for _, n := range news[key] {
			s.tell(n, r)
		}
		r.Told, r.ToldCount, r.Untold = s.now, r.Count, ""
		s.series[key] = r
	}
}

// newSeries counts the like failures that were told of earlier, and are open or have only now changed.
func (s *scan) newSeries(key string, incidents []incident.Incident) (r series) {
	for _, inc := range incidents {
		told, known := s.before.Cursors[inc.ID]
		endedWell := inc.State == incident.Resolved || inc.State == incident.Repaired
		current := inc.State.Open() || (endedWell && !told.Equal(inc.Changed()))
		if known && current && shareable(inc) && likeness(inc) == key {
			r.count(inc)
		}
	}
	return r
}

// countNotice words the newest untold failure as it now stands. There is none once the user has closed it.
func (s *scan) countNotice(key string, r series, incidents []incident.Incident) []notice {
	i := slices.IndexFunc(incidents, func(inc incident.Incident) bool { return inc.ID == r.Untold })
	if i < 0 || incidents[i].State == incident.Dismissed {
		return nil
	}
	inc, kind := incidents[i], diagnosed
	if inc.State == incident.Repaired {
		kind = string(inc.State)
	}
	var latest []incident.Entry
	if !busy(inc.State) {
		latest = []incident.Entry{{State: inc.State, Text: inc.Reason}}
	}
	return []notice{{
		inc: inc, key: fmt.Sprint("count ", key, " ", inc.ID), kind: kind, when: s.now,
		text: incidentText(inc, latest, s.obstacle(inc)),
	}}
}
