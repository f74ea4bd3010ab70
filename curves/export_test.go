package curves

// HeldSamples returns how many samples the fitter holds between calls.
func (f *Fitter) HeldSamples() int { return f.held.count }

// Visits returns how often a sample has been given to the fit.
func (f *Fitter) Visits() int { return f.visits }
