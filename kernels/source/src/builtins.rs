//! The names of the built-ins that users' portable kernels have outside OpenCL.
//!
//! `prelude/builtins.h` has their bodies. A macro cannot define a macro, so the hundreds of lines
//! that give each its name are made here.

use std::sync::LazyLock;

use super::Dialect;

/// Functions of the math library, by their parameters: those whose result is fixed, and the rest.
const LIBRARY: [(&str, &str, &str); 4] = [
    (
        "x",
        "ceil fabs floor logb rint round sqrt trunc",
        "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 log log10 \
         log1p log2 rsqrt sin sinh tan tanh tgamma",
    ),
    (
        "x, y",
        "copysign fdim fmax fmin fmod nextafter remainder",
        "atan2 hypot pow",
    ),
    ("x, y, z", "fma", ""),
    ("x, n", "ldexp", ""),
];

/// Functions that the header defines, by the types that they take and their parameters.
const DEFINED: [(&str, &str, &str); 7] = [
    ("INTEGER", "x", "abs clz popcount"),
    (
        "INTEGER",
        "x, y",
        "abs_diff add_sat hadd mul24 mul_hi rhadd rotate sub_sat",
    ),
    ("INTEGER", "x, y, z", "mad24"),
    ("FLOATING", "x", "isfinite isinf isnan sign signbit"),
    ("FLOATING", "x, y, z", "mad"),
    ("NUMBER", "x, y", "max min"),
    ("NUMBER", "x, y, z", "clamp"),
];

/// The signed integer types, with their widths and what their limits' names begin with.
const INTEGERS: [(&str, u32, &str); 4] = [
    ("char", 8, "CHAR"),
    ("short", 16, "SHRT"),
    ("int", 32, "INT"),
    ("long", 64, "LONG"),
];

const CONSTANTS: [(&str, &str); 12] = [
    ("FLT_MAX", "3.40282347e38f"),
    ("FLT_MIN", "1.17549435e-38f"),
    ("FLT_EPSILON", "1.19209290e-7f"),
    ("DBL_MAX", "1.7976931348623157e308"),
    ("DBL_MIN", "2.2250738585072014e-308"),
    ("DBL_EPSILON", "2.220446049250313e-16"),
    ("INFINITY", "as_float(0x7f800000)"),
    ("NAN", "as_float(0x7fc00000)"),
    ("M_PI", "3.141592653589793"),
    ("M_PI_F", "3.14159274f"),
    ("M_E", "2.718281828459045"),
    ("M_E_F", "2.71828175f"),
];

const MODES: [&str; 4] = ["rte", "rtz", "rtp", "rtn"];

/// The offset is what a group's first id has more than it would without one. Only the last group
/// can be smaller than the others.
const GLOBAL_OFFSET: &str = "#define get_global_offset(d) (get_global_id(d) - get_local_id(d) - \
    (get_group_id(d) + 1 == get_num_groups(d) ? get_global_size(d) - get_local_size(d) \
    : get_group_id(d) * get_local_size(d)))\n";

/// What follows the prelude of `dialect`.
pub fn of(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::OpenCl => "",
        Dialect::SpirV => GLOBAL_OFFSET,
        Dialect::C | Dialect::Cuda | Dialect::Hip => &BUILTINS,
    }
}

/// Whether the portable subset has a function of this name.
pub fn is_portable_builtin(name: &str) -> bool {
    BUILTINS.contains(&format!("#define {name}("))
}

static BUILTINS: LazyLock<String> = LazyLock::new(|| {
    let mut header = Header(include_str!("../prelude/builtins.h").into());
    header.line(GLOBAL_OFFSET);
    header.library();
    header.integers();
    header.floats();
    for (types, parameters, names) in DEFINED {
        header.dispatch(types, parameters, names);
    }
    header.define("select(a, b, c)", "((c) ? (b) : (a))");
    for (name, value) in CONSTANTS {
        header.define(name, value);
    }
    header.0
});

struct Header(String);

impl Header {
    fn line(&mut self, line: &str) {
        self.0.extend([line, "\n"]);
    }

    /// A vendor's headers may have defined it already.
    fn define(&mut self, head: &str, meaning: &str) {
        let name = head.split('(').next().unwrap_or(head);
        self.line(&format!("#undef {name}\n#define {head} {meaning}"));
    }

    fn dispatch(&mut self, types: &str, parameters: &str, names: &str) {
        for name in names.split_whitespace() {
            let call = format!("HARNESS_PICK_{types}({name}, x)({parameters})");
            self.define(&format!("{name}({parameters})"), &call);
        }
    }

    fn library(&mut self) {
        for (parameters, exact, rounded) in LIBRARY {
            let list = parameters.replace(", ", "").to_uppercase();
            for (how, names) in [("EXACT", exact), ("ROUNDED", rounded)] {
                for name in names.split_whitespace() {
                    self.line(&format!(
                        "HARNESS_{how}({name}, HARNESS_{list}, ({parameters}))"
                    ));
                }
                self.dispatch("FLOATING", parameters, names);
            }
        }
    }

    fn integers(&mut self) {
        for (name, width, limit) in INTEGERS {
            let (long, unsigned) = match width {
                64 => ("L", "UL"),
                32 => ("", "U"),
                _ => ("", ""),
            };
            let all = u64::MAX >> (64 - width);
            let [least, most, umost] = [
                format!("{limit}_MIN"),
                format!("{limit}_MAX"),
                format!("U{limit}_MAX"),
            ];
            self.define(&most, &format!("{}{long}", all / 2));
            self.define(&least, &format!("(-{most} - 1)"));
            self.define(&umost, &format!("{all}{unsigned}"));
            let uname = format!("u{name}");
            for (name, least, most) in [(name, &*least, most), (&uname, "0", umost)] {
                self.line(&format!(
                    "HARNESS_INTEGER({name}, {uname}, {width}, {least}, {most})"
                ));
                self.conversions(name, "", "rtz", |mode| {
                    format!("(({name})HARNESS_WHOLE(x, {mode}))")
                });
                self.conversions(name, "_sat", "rtz", |mode| {
                    format!("(({name})HARNESS_SATURATE(HARNESS_WHOLE(x, {mode}), {least}, {most}))")
                });
            }
        }
    }

    fn floats(&mut self) {
        for (name, bits) in [("float", "int"), ("double", "long")] {
            self.line(&format!("HARNESS_FLOATING({name}, {bits})"));
            self.conversions(name, "", "rte", |mode| {
                format!("HARNESS_CALL(HARNESS_PICK_NUMBER, to_{name}, x, builtin_{mode})")
            });
        }
    }

    /// `as_TYPE`, and `convert_TYPE` with each rounding mode and with none.
    fn conversions(
        &mut self,
        name: &str,
        suffix: &str,
        usual: &str,
        body: impl Fn(&str) -> String,
    ) {
        let reinterpret = format!("HARNESS_REINTERPRET({name}, x)");
        self.define(&format!("as_{name}(x)"), &reinterpret);
        self.define(&format!("convert_{name}{suffix}(x)"), &body(usual));
        for mode in MODES {
            self.define(&format!("convert_{name}{suffix}_{mode}(x)"), &body(mode));
        }
    }
}
