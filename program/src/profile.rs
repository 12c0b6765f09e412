//! Where a run's time went.

use opforge_runtime::schema::Schema;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

/// Time by op, summed over the runs that were given it. On a GPU it is the time to launch each op.
#[derive(Clone, Debug, Default)]
pub struct Profile(BTreeMap<String, (usize, Duration)>);

/// One op's share of a [`Profile`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpTime {
    /// The op's full name, such as `aten::add.Tensor`.
    pub op: String,
    /// How often it ran.
    pub calls: usize,
    /// The time of all those calls.
    pub time: Duration,
}

impl Profile {
    pub(crate) fn add(&mut self, schema: &Schema, time: Duration) {
        let (calls, total) = self.0.entry(schema.full_name()).or_default();
        *calls += 1;
        *total += time;
    }

    /// Every op that ran, the costliest first.
    pub fn ops(&self) -> Vec<OpTime> {
        let mut ops =
            Vec::from_iter(self.0.iter().map(|(op, &(calls, time))| OpTime { op: op.clone(), calls, time }));
        ops.sort_by_key(|each| std::cmp::Reverse(each.time));
        ops
    }
}

/// A table.
impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: Duration = self.0.values().map(|(_, time)| *time).sum();
        write!(f, "{:>10} {:>6} {:>6}  op", "ms", "share", "calls")?;
        self.ops().iter().try_for_each(|OpTime { op, calls, time }| {
            let (milliseconds, share) = (time.as_secs_f64() * 1e3, time.div_duration_f64(total) * 100.0);
            write!(f, "\n{milliseconds:>10.3} {share:>5.1}% {calls:>6}  {op}")
        })
    }
}
