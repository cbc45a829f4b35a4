//! Every fuzz target, briefly, on inputs that are the same in each run.

use std::{fs, panic, path::Path};

use hive_fuzz::checks;

/// As long as the longest input that `scripts/fuzz` tries.
const LONGEST: usize = 4096;

macro_rules! targets {
    ($($name:ident: $count:literal from $inputs:ident,)*) => {
        $(#[test]
        fn $name() {
            run(stringify!($name), checks::$name::check, $inputs($count));
        })*

        #[test]
        fn every_target_is_here() {
            let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../fuzz_targets"));
            let mut files = Vec::from_iter(folder.unwrap().map(|it| it.unwrap().file_name()));
            files.sort();
            assert_eq!(files, [$(concat!(stringify!($name), ".rs")),*]);
        }
    };
}

targets! {
    control: 200 from noise,
    cursor: 200 from noise,
    fold: 200 from noise,
    inbox: 2000 from edited_samples,
    journal: 100 from noise,
    json: 2000 from edited_samples,
    markup: 2000 from edited_samples,
    records: 2000 from edited_samples,
    run_state: 500 from noise,
    search: 100 from noise,
    socket: 1000 from edited_samples,
    stream: 2000 from edited_samples,
    texts: 2000 from edited_samples,
    transcript: 2000 from edited_samples,
}

fn run(target: &str, check: fn(&[u8]), inputs: Vec<Vec<u8>>) {
    for (number, input) in inputs.iter().enumerate() {
        if panic::catch_unwind(|| check(input)).is_err() {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{target}-{number}"));
            fs::write(&path, input).unwrap();
            panic!("{target} fails for the input in {}", path.display());
        }
    }
}

/// SplitMix64. A library's generator could change with its version.
struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % end as u64) as usize
    }
}

/// For the checks that take their input as a series of choices.
fn noise(count: usize) -> Vec<Vec<u8>> {
    let mut random = Random(1);
    let input = |_| (0..random.below(400)).map(|_| random.below(256) as u8).collect();
    (0..count).map(input).collect()
}

/// The tests' fixtures, with the dictionary's words put in and other parts taken out.
fn edited_samples(count: usize) -> Vec<Vec<u8>> {
    let (mut random, mut samples, words) = (Random(1), vec![Vec::new()], words());
    add_samples(
        Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../hive-core/tests")),
        &mut samples,
    );
    samples.retain(|sample| sample.len() < LONGEST);
    assert!(samples.len() > 100);
    let edited = |sample: &Vec<u8>| {
        let mut input = sample.clone();
        for _ in 0..random.below(4) {
            let start = random.below(input.len() + 1);
            let end = input.len().min(start + random.below(2) * random.below(16));
            input.splice(start..end, words[random.below(words.len())].clone());
        }
        input
    };
    samples.iter().cycle().take(count).map(edited).collect()
}

fn add_samples(folder: &Path, samples: &mut Vec<Vec<u8>>) {
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    paths.sort();
    for path in paths {
        match path.extension().and_then(|it| it.to_str()) {
            _ if path.is_dir() => add_samples(&path, samples),
            Some("json") => samples.push(fs::read(path).unwrap()),
            Some("jsonl") => {
                samples.extend(fs::read(path).unwrap().split(|byte| *byte == b'\n').map(Vec::from))
            }
            _ => {}
        }
    }
}

/// Each line of the dictionary is in quotes, and can have the escapes `\"`, `\\` and `\xAB`.
fn words() -> Vec<Vec<u8>> {
    let lines = include_str!("../../words.dict").lines();
    let unescaped = |word: &str| {
        let (mut rest, mut bytes) = (word.as_bytes(), Vec::new());
        loop {
            let byte;
            (byte, rest) = match rest {
                [b'\\', b'x', a, b, rest @ ..] => {
                    (u8::from_str_radix(str::from_utf8(&[*a, *b]).unwrap(), 16).unwrap(), rest)
                }
                [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
                [] => return bytes,
            };
            bytes.push(byte);
        }
    };
    lines.filter_map(|line| line.strip_prefix('"')?.strip_suffix('"')).map(unescaped).collect()
}
