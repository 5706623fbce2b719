//! Filters that draw at random, or from a seed.

use num_bigint::BigInt;
use num_traits::Signed;
use value::Value;

use super::Filter;
use super::mappings::python_sequence;
use crate::plugin::Accepts::Anything;
use crate::plugin::Origin::{Ansible, JinjaAndAnsible, Moved};
use crate::plugin::{Arg, Call, expected};
use crate::{Error, Random, Result};

pub(super) const FILTERS: &[Filter] = &[
    JinjaAndAnsible.plugin(&["random"], "One of the items, or a number below this one.", random),
    Ansible.plugin(&["shuffle"], "The items in a random order.", shuffle).accepting(Anything),
    Moved(&["community.general"]).plugin(&["random_mac"], "A MAC address that starts this way.", random_mac),
];

fn random(call: Call<'_>) -> Result<Value> {
    let [start, step, seed] = call.bind(["start", "step", "seed"])?;
    let mut random = Random::seeded(&seed.or(Value::None))?;
    if let Some(end) = call.input.to_bigint() {
        let whole = |arg: Arg<'_>, default: i32| match arg.value.filter(|value| value.is_truthy()) {
            Some(value) => value.to_bigint().ok_or_else(|| expected("an integer", value)),
            None => Ok(BigInt::from(default)),
        };
        let (start, step) = (whole(start, 0)?, whole(step, 1)?);
        let count = (end - &start + &step - step.signum()) / &step;
        if !count.is_positive() {
            return Err(Error::new("empty range for randrange()"));
        }
        return Ok((start + step * BigInt::from(random.below_big(count.magnitude()))).into());
    }
    if start.flag()? || step.flag()? {
        return Err(Error::new("start and step can only be used with integer values"));
    }
    let items = python_sequence(call.input)?;
    items.get(random.below(items.len())).cloned().ok_or_else(|| Error::new("Cannot choose from an empty sequence"))
}

/// As in Ansible, what cannot be shuffled comes back as it is.
fn shuffle(call: Call<'_>) -> Result<Value> {
    let seed = call.bind(["seed"])?[0].value.filter(|seed| seed.is_truthy());
    let Ok(mut items) = call.items() else { return Ok(call.input.clone()) };
    if let Ok(mut random) = Random::seeded(&seed.into()) {
        random.shuffle(items.make_mut());
    }
    Ok(items.into())
}

fn random_mac(call: Call<'_>) -> Result<Value> {
    let mut random = Random::seeded(&call.bind(["seed"])?[0].or(Value::None))?;
    let prefix = call.str()?.to_lowercase();
    let is_byte =
        |part: &str| part.get(..2).is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
    let given = prefix.split(':').count();
    if given > 5 || !prefix.split(':').all(is_byte) {
        return Err(Error::new("the prefix must be one to five bytes in hex, with colons between them"));
    }
    let digits = format!("{:x}", (1 << 36) + random.below((1 << 40) - (1 << 36)));
    Ok((0..6 - given).fold(prefix, |address, index| address + ":" + &digits[2 * index..][..2]).into())
}
