//! Keeping a cycle ahead of the program.
//!
//! A cycle has a *runway*: the growth of the old generation by which it must be done. Each byte of growth adds
//! its part of the cycle's work to a debt, and each slice pays some off. While slices of the usual length
//! fall behind, Eden is made smaller, so that there are more of them for each byte. Only a debt beyond that
//! cure makes a slice longer, and then by what the program goes on to allocate. So one huge allocation is paid
//! off a little at a time, and a stream of them as they come.

/// The part of the whole work that may be owed before slices get longer.
const TOLERATED_DEBT: f64 = 0.25;
/// Eden may shrink by up to this factor. By then a pause's fixed costs would eat what more shrinking gained.
const MOST_SHRINKING: f64 = 8.0;
/// Once a quarter of the tolerated debt is there, slices aim to do this much more than falls due.
const CATCHING_UP: f64 = 1.25;

#[derive(Default)]
pub struct Pacer {
    /// Bytes of work for each byte of growth, in the heap and off it.
    rates: [f64; 2],
    debt: f64,
    /// What the last growth added to it.
    charged: f64,
    tolerated: f64,
    /// The debt beyond that which the maximum heap size has room for.
    deferrable: f64,
    /// The part of its usual size that Eden goes without.
    cut: f64,
}

impl Pacer {
    /// `work` is to be done before either of `runways` is used up. The first could be `spare` longer.
    pub fn new(work: usize, runways: [usize; 2], spare: usize) -> Self {
        let rates = runways.map(|runway| work as f64 / runway.max(1) as f64);
        Self {
            rates,
            tolerated: work as f64 * TOLERATED_DEBT,
            deferrable: spare as f64 * rates[0],
            ..Self::default()
        }
    }

    pub fn grew(&mut self, in_heap: usize, off_heap: usize) {
        self.charged = f64::max(in_heap as f64 * self.rates[0], off_heap as f64 * self.rates[1]);
        self.debt += self.charged;
    }

    /// The work that the next slice must do, however long that takes: what was overdue before the last growth,
    /// up to that growth's part, so that the debt grows no more; and what there is no room to put off.
    pub fn quota(&self) -> usize {
        let overdue = self.debt - self.tolerated;
        (overdue - self.charged).min(self.charged).max(overdue - self.deferrable) as usize
    }

    pub fn did(&mut self, work: usize) {
        // Being ahead counts for no more than being behind may.
        self.debt = (self.debt - work as f64).max(-self.tolerated);
        // Pauses that came closer together than they must would add up to a long one for the program. So Eden
        // follows the ratio of work done to work due, and gently, since a slice may have ended with its phase.
        let due = std::mem::take(&mut self.charged)
            * if self.debt > self.tolerated / 4.0 { CATCHING_UP } else { 0.0 };
        let change = (work as f64 / due.max(1.0)).clamp(1.0 / CATCHING_UP, CATCHING_UP);
        self.cut = 1.0 - ((1.0 - self.cut) * change).clamp(1.0 / MOST_SHRINKING, 1.0);
    }

    /// What is left of a young generation of `size`.
    pub fn throttle(&self, size: usize) -> usize {
        (size as f64 * (1.0 - self.cut)) as usize
    }
}
