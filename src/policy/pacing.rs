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

/// Bytes: of old objects, of what they own off-heap, and of the regions that they take. The last counts when new
/// objects do not fit the holes that the old ones left.
pub type Growth = [usize; 3];

#[derive(Default)]
pub struct Pacer {
    /// Bytes of work for each byte of each kind of growth.
    rates: [f64; 3],
    debt: f64,
    /// What the last growth added to it.
    charged: f64,
    tolerated: f64,
    /// The debt beyond that which the maximum heap size has room for.
    deferrable: f64,
    /// The size of the young generation when there was last no debt.
    usual_young: usize,
}

impl Pacer {
    /// `work` is to be done before any of `runways` is used up. The first could be `spare` longer.
    pub fn new(work: usize, runways: Growth, spare: usize) -> Self {
        let rates = runways.map(|runway| work as f64 / runway.max(1) as f64);
        Self {
            rates,
            tolerated: work as f64 * TOLERATED_DEBT,
            deferrable: spare as f64 * rates[0],
            ..Self::default()
        }
    }

    pub fn grew(&mut self, growth: Growth) {
        let charges = growth.into_iter().zip(self.rates).map(|(bytes, rate)| bytes as f64 * rate);
        self.charged = charges.fold(0.0, f64::max);
        self.debt += self.charged;
    }

    /// The work that the next slice must do, however long that takes: what was overdue before the last growth,
    /// up to that growth's part, so that the debt grows no more; and what there is no room to put off.
    pub fn quota(&self) -> usize {
        let overdue = self.debt - self.tolerated;
        (overdue - self.charged).min(self.charged).max(overdue - self.deferrable) as usize
    }

    pub fn is_behind(&self) -> bool {
        self.debt > self.tolerated / 2.0
    }

    /// A slice did `work`, after a young generation of `young` bytes.
    pub fn did(&mut self, work: usize, young: usize) {
        if self.debt <= self.charged {
            self.usual_young = young;
        }
        // Being ahead counts for no more than being behind may.
        (self.debt, self.charged) = ((self.debt - work as f64).max(-self.tolerated), 0.0);
    }

    /// What is left of a young generation of `size`. That follows the debt and not the last slice, because
    /// marking is uneven, and pauses that come closer together than they must add up to a long one.
    pub fn throttle(&self, size: usize) -> usize {
        if self.debt <= 0.0 {
            return size;
        }
        let shrinking = MOST_SHRINKING.powf((self.debt / self.tolerated).min(1.0));
        size.min((self.usual_young as f64 / shrinking) as usize)
    }
}
