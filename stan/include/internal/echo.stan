// CmdStan cannot turn many points of the sampler's scale into parameter values, but it can give the
// gradient at them. So irtfish compiles each model with this file replaced by statements that add
// irt_probe[n] times the n-th parameter value to the target. The gradient by the probes, which are
// held at 0, is then the list of those values.
