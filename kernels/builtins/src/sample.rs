//! Tries every form of one function on special and random arguments.

use std::collections::BTreeMap;

use harness_backend::{Arg, Result};
use harness_source::Number;

use crate::answer::{Answer, Flaw, Value};
use crate::function::{Call, Operand};
use crate::inputs::{self, BLOCK};
use crate::kernel::{Built, Form, Programs, forms};
use crate::report::{BLANK, Judge, Report};
use crate::target::Target;

/// The blank bytes after a column, which show a write past its end. Columns are aligned to as many.
const GUARD: usize = 128;
/// So many rows of one number fit the constant memory that every device has.
const TABLE_ROWS: usize = 64 * BLOCK;
/// The bytes of an item's team, place and size.
const PLACE_SIZE: usize = 12;

/// Tests a function of one type on `count` random inputs besides the special ones.
pub fn sample(
    target: &Target,
    programs: &mut Programs,
    name: &str,
    number: Number,
    count: usize,
    seed: u64,
) -> Result<Report> {
    let function = crate::find(name, number)?;
    let forms = forms(target, function, number)?;
    let built = programs.kernel(target, function, number, &forms)?;
    let mut judge = Judge::new(target, function, number);
    let (mut which, mut calls) = (0, 0);
    for forms in forms.chunk_by(|one, next| std::ptr::eq(one.overload, next.overload)) {
        let mut rows = inputs::rows(function, &forms[0].parameters, count, seed);
        if built.takes_table {
            rows.truncate(TABLE_ROWS);
        }
        if function.team.is_some() {
            rows.truncate(rows.len() - rows.len() % built.group as usize);
        }
        try_overload(&mut judge, &built, which, forms, &rows)?;
        which += forms.len() as u32;
        calls += rows.len() * forms.len();
    }
    let plural = if forms.len() == 1 { "" } else { "s" };
    Ok(judge.report(&format!("{calls} inputs in {} form{plural}", forms.len())))
}

/// Where the operands of each row lie in a buffer.
struct Columns<'a> {
    operands: &'a [Operand],
    pitch: usize,
}

impl Columns<'_> {
    /// The type of each lane of a row, and its offset.
    fn lanes(&self, row: usize) -> impl Iterator<Item = (Number, usize)> {
        self.operands
            .iter()
            .enumerate()
            .flat_map(move |(column, it)| {
                let start = column * self.pitch + it.skew();
                (0..it.lanes).map(move |lane| {
                    (
                        it.number,
                        start + (row * it.lanes + lane) * it.number.size(),
                    )
                })
            })
    }

    fn bytes_of(&self, rows: &[Vec<Value>]) -> Vec<u8> {
        let mut bytes = vec![0; self.operands.len() * self.pitch];
        for (index, row) in rows.iter().enumerate() {
            for ((number, at), value) in self.lanes(index).zip(row) {
                bytes[at..][..number.size()]
                    .copy_from_slice(&value.bits.to_le_bytes()[..number.size()]);
            }
        }
        bytes
    }

    fn row(&self, bytes: &[u8], row: usize) -> Vec<Value> {
        let value = |(number, at): (Number, usize)| Value {
            number,
            bits: number.load(&bytes[at..], 0),
        };
        self.lanes(row).map(value).collect()
    }

    /// What is wrong with the columns as wholes, if anything.
    fn damage(&self, bytes: &[u8], rows: usize) -> Option<Flaw> {
        let is_blank = |bytes: &[u8]| bytes.iter().all(|byte| *byte == BLANK);
        self.operands
            .iter()
            .zip(bytes.chunks(self.pitch))
            .find_map(|(it, column)| {
                let (before, rest) = column.split_at(it.skew());
                let (results, after) = rest.split_at(rows * it.lanes * it.number.size());
                match is_blank(results) {
                    true => Some(Flaw::Unwritten),
                    false => {
                        (!is_blank(before) || !is_blank(&after[..GUARD])).then_some(Flaw::Overrun)
                    }
                }
            })
    }
}

/// Runs the forms of one overload, which all get the same rows and have the same answers.
fn try_overload(
    judge: &mut Judge,
    built: &Built,
    first: u32,
    forms: &[Form],
    rows: &[Vec<Value>],
) -> Result<()> {
    let (target, function) = (judge.target, judge.function);
    let Form {
        overload,
        results,
        parameters,
        ..
    } = &forms[0];
    let sizes = results
        .iter()
        .chain(parameters)
        .map(|it| it.lanes * it.number.size());
    let row_size = sizes
        .chain(function.team.map(|_| PLACE_SIZE))
        .max()
        .unwrap_or(0);
    let pitch = (rows.len() * row_size).next_multiple_of(GUARD) + 2 * GUARD;
    let arguments = Columns {
        operands: parameters,
        pitch,
    }
    .bytes_of(rows);
    let columns = Columns {
        operands: results,
        pitch,
    };
    let blank = vec![BLANK; pitch * (results.len() + usize::from(function.team.is_some()))];
    let (input, output) = (target.upload(&arguments)?, target.upload(&blank)?);
    let table = built
        .takes_table
        .then(|| target.upload(&arguments))
        .transpose()?;
    let call = Call {
        args: &[],
        item: 0,
        result: results[0].number,
        lanes: results[0].lanes,
        rounding: overload.rounding,
        is_vector: forms[0].width > 1,
        flushes: target.flushes(function, results[0].number),
        is_c: target.calls_c(function),
    };
    let mut answers: Vec<Vec<Answer>> = Vec::new();
    let (mut previous, mut was_wrong) = (Vec::new(), false);
    for (which, form) in (first..).zip(forms) {
        let items = rows.len() / form.width;
        let mut args: Vec<Arg> = vec![which.into(), (items as u32).into(), pitch.into()];
        args.extend([&input, &output].into_iter().chain(&table).map(Arg::from));
        target.write(&output, &blank)?;
        target.launch(&built.kernel, args, items as u64, built.group)?;
        let bytes = target.read(&output)?;
        // Most widths give the same bits, which need no second look.
        if bytes == previous {
            if was_wrong {
                judge.blame(&form.label);
            }
            continue;
        }
        let (label, wrong_before) = (&form.label, judge.wrong_calls());
        if let Some(flaw) = columns.damage(&bytes, rows.len()) {
            judge.fail(label, flaw, || format!("{label}: {}", flaw.description()));
        } else if function.team.is_some() {
            judge_teams(judge, label, call, rows, &columns, &bytes);
        } else {
            for (index, args) in rows.iter().enumerate() {
                let call = Call { args, ..call };
                if answers.len() == index {
                    answers.push((function.reference)(&call));
                }
                judge.judge(label, &call, &answers[index], &columns.row(&bytes, index));
            }
        }
        (previous, was_wrong) = (bytes, judge.wrong_calls() > wrong_before);
    }
    Ok(())
}

/// A device chooses which items make a sub-group, so the teams are taken from what the items report.
fn judge_teams(
    judge: &mut Judge,
    label: &str,
    call: Call,
    rows: &[Vec<Value>],
    columns: &Columns,
    bytes: &[u8],
) {
    let mut teams: BTreeMap<u64, Vec<[usize; 3]>> = BTreeMap::new();
    for row in 0..rows.len() {
        let [team, place, size] =
            [0, 1, 2].map(|at| Number::Uint.load(&bytes[columns.pitch..], 3 * row + at));
        teams
            .entry(team)
            .or_default()
            .push([place as usize, size as usize, row]);
    }
    for (team, mut items) in teams {
        items.sort();
        let ids = items.iter().map(|[place, size, _]| (*place, *size));
        if !ids
            .clone()
            .eq((0..items.len()).map(|place| (place, items.len())))
        {
            let ids: Vec<_> = ids.collect();
            judge.fail(label, Flaw::Ids, || {
                format!("the items of team {team} have these ids and sizes: {ids:?}")
            });
            continue;
        }
        let args: Vec<_> = items.iter().map(|[.., row]| rows[*row][0]).collect();
        for [item, _, row] in items {
            let call = Call {
                args: &args,
                item,
                ..call
            };
            let answers = (judge.function.reference)(&call);
            judge.judge(label, &call, &answers, &columns.row(bytes, row));
        }
    }
}
