//! Compares numbers by value, with every digit.

use std::cmp::Ordering;

use serde_json::Number;

pub fn compare(a: &Number, b: &Number) -> Ordering {
    let ((sign, size), (other_sign, other_size)) = (parts(a), parts(b));
    match sign.cmp(&other_sign) {
        Ordering::Equal if sign < 0 => other_size.cmp(&size),
        Ordering::Equal => size.cmp(&other_size),
        unequal => unequal,
    }
}

pub fn is_whole(number: &Number) -> bool {
    let (_, (exponent, digits)) = parts(number);
    exponent >= digits.len() as i128
}

/// The sign, and a size that sorts: the value is `0.DIGITS` times ten to the exponent.
pub fn parts(number: &Number) -> (i8, (i128, String)) {
    let text = number.as_str();
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let beyond = if exponent.starts_with('-') { i64::MIN } else { i64::MAX };
    let exponent = i128::from(exponent.parse().unwrap_or(beyond));
    let unsigned = mantissa.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let all = [whole, fraction].concat();
    let significant = all.trim_start_matches('0');
    if significant.is_empty() {
        return (0, (0, String::new()));
    }
    let exponent = exponent + significant.len() as i128 - fraction.len() as i128;
    let sign = if mantissa.starts_with('-') { -1 } else { 1 };
    (sign, (exponent, significant.trim_end_matches('0').to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(a: &str, b: &str) -> Ordering {
        compare(&a.parse().unwrap(), &b.parse().unwrap())
    }

    #[test]
    fn every_digit_counts_and_no_spelling_does() {
        for (a, b) in [("99.50", "99.5"), ("1e2", "100.0"), ("-0", "0.0e7"), ("0.001", "1E-3")] {
            assert_eq!(order(a, b), Ordering::Equal, "{a} {b}");
        }
        for (a, b) in [
            ("9007199254740992", "9007199254740993"),
            ("0.1", "0.10000000000000000001"),
            ("-1e400", "-1e399"),
            ("-1", "0"),
            ("0", "1e-999"),
        ] {
            assert_eq!((order(a, b), order(b, a)), (Ordering::Less, Ordering::Greater), "{a} {b}");
        }
    }

    #[test]
    fn it_agrees_with_integers_however_they_are_written() {
        let mut random = fastrand::Rng::with_seed(9535);
        for _ in 0..5000 {
            let (a, b) = (random.i64(-2000..2000), random.i64(-2000..2000));
            let (left, right) = (format!("{a}e-2"), format!("{:.4}", b as f64 / 100.0));
            assert_eq!(order(&left, &right), a.cmp(&b), "{left} {right}");
            assert_eq!(is_whole(&right.parse().unwrap()), b % 100 == 0, "{right}");
        }
    }
}
