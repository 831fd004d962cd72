//! A mutated trace gives rows or an SQL error. `Host::try_rows` fails on an internal error.

use std::path::Path;

use rocprof_testkit::fastrand::Rng;
use rocprof_testkit::job::{Format, samples};

use crate::support::*;

const QUERIES: [&str; 9] = [
    "SELECT * FROM rocprof_summary",
    "SELECT * FROM rocprof_kernels",
    "SELECT * FROM rocprof_events",
    "SELECT * FROM rocprof_ranges",
    "SELECT * FROM rocprof_timeline(NULL, '10%', '90%', 'clipped', 3)",
    "SELECT * FROM rocprof_busy",
    "SELECT * FROM rocprof_counter_values",
    "SELECT * FROM rocprof_agents",
    "SELECT * FROM rocprof_findings",
];

/// Values that are at the edge of a type, or of another type.
const VALUES: [&str; 14] = [
    "0",
    "-1",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "9223372036854775.807",
    "1e308",
    "8.1097E+14",
    "0.5",
    "null",
    "''",
    "\"x\"",
    "[]",
];

fn pick<'a, T>(random: &mut Rng, items: &'a [T]) -> &'a T {
    &items[random.usize(0..items.len())]
}

pub fn mutate(random: &mut Rng, text: &mut Vec<u8>) {
    let at = random.usize(0..text.len().max(1));
    let some = at..text.len().min(at + random.usize(1..200));
    match random.usize(0..12) {
        0 => text.truncate(at),
        1 => drop(text.drain(some)),
        2 => drop(text.splice(at..at, text[some].to_vec())),
        3 => text.insert(at, *pick(random, b"\"\\,;:\n\r{}[]\0\xff-.e")),
        4 => text.iter_mut().skip(at).take(1).for_each(|byte| *byte = random.u8(..)),
        // The next number, which leaves most files well-formed.
        _ => {
            let starts = |pair: &[u8]| b",: [".contains(&pair[0]) && pair[1].is_ascii_digit();
            let Some(before) = text[at..].windows(2).position(starts) else { return };
            let start = at + before + 1;
            let digits = text[start..].iter().take_while(|byte| b"0123456789.".contains(byte));
            text.splice(start..start + digits.count(), pick(random, &VALUES).bytes());
        }
    }
}

/// Whether a file opens. If it does, it is read in every way.
fn opens(host: &Host, path: &Path) -> bool {
    let is_open = host.try_rows(&format!("SELECT rocprof_open({})", literal(path))).is_ok();
    let answers = QUERIES.iter().filter(|query| is_open && host.try_rows(query).is_ok());
    answers.count() > 0
}

#[test]
fn text_gives_rows_or_an_error() {
    const ROUNDS: usize = 150;
    for format in Format::texts() {
        let (folder, host, mut random) = (folder(), Host::empty(), Rng::with_seed(1));
        let files = samples::small().write(format, folder.path());
        let mut read = 0;
        for round in 0..ROUNDS {
            let path = pick(&mut random, &files);
            let original = std::fs::read(path).unwrap();
            let mut text = original.clone();
            (0..=round % 3).for_each(|_| mutate(&mut random, &mut text));
            println!("{format:?}, round {round}");
            read += usize::from(opens(&host, &write(path, text)));
            write(path, original);
        }
        assert!((10..ROUNDS - 10).contains(&read), "{format:?}: {read} were read");
    }
}

#[test]
fn protocol_buffers_give_rows_or_an_error() {
    const ROUNDS: usize = 200;
    for format in Format::ALL.into_iter().filter(|format| format.is_protobuf()) {
        let (folder, host, mut random) = (folder(), Host::empty(), Rng::with_seed(1));
        let path = samples::small().write(format, folder.path()).swap_remove(0);
        let (original, mut read) = (std::fs::read(&path).unwrap(), 0);
        for round in 0..ROUNDS {
            let (mut bytes, at) = (original.clone(), random.usize(0..original.len()));
            match round % 8 {
                0 => mutate(&mut random, &mut bytes),
                1 => bytes.iter_mut().skip(at).take(9).for_each(|byte| *byte = 0xff),
                2 => bytes[at] = random.u8(..),
                // Another number of the same length, which leaves most files well-formed.
                _ => bytes[at] ^= 1 << random.u8(0..7),
            }
            println!("{format:?}, round {round}");
            read += usize::from(opens(&host, &write(&path, bytes)));
        }
        assert!((10..ROUNDS - 10).contains(&read), "{format:?}: {read} were read");
    }
}

#[test]
fn a_database_gives_rows_or_an_error() {
    const ROUNDS: usize = 150;
    for format in [Format::Rpd2, Format::Rpd3, Format::RocprofDb] {
        let (folder, host, mut random) = (folder(), Host::empty(), Rng::with_seed(1));
        let path = samples::small().write(format, folder.path()).swap_remove(0);
        let original = std::fs::read(&path).unwrap();
        let columns = Host::open(&path).rows(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
             WHERE t.type = 'table' AND t.name != 'rocpd_monitor'",
        );
        let mut read = 0;
        for round in 0..ROUNDS {
            let mut bytes = original.clone();
            // The rows of a page are at its end.
            for _ in 0..if round % 3 == 0 { 8 } else { 0 } {
                let page = random.usize(1..bytes.len() / 4096);
                bytes[4096 * page + 4095 - random.usize(0..400)] = random.u8(..);
            }
            write(&path, bytes);
            if round % 3 != 0 {
                let (place, value) = (pick(&mut random, &columns), pick(&mut random, &VALUES));
                let (table, column, value) = (&place[0], &place[1], value.replace("[]", "x'ff'"));
                let update = format!(
                    "PRAGMA synchronous = OFF;
                     UPDATE OR REPLACE {table} SET {column} = {} WHERE rowid % 3 != 0",
                    value.replace('"', "'")
                );
                // A rowid takes only integers.
                let _ = rusqlite::Connection::open(&path).unwrap().execute_batch(&update);
            }
            println!("{format:?}, round {round}");
            read += usize::from(opens(&host, &path));
        }
        assert!((10..ROUNDS - 10).contains(&read), "{format:?}: {read} were read");
    }
}
