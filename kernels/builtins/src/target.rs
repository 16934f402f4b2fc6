//! The device under test: which language it is tested in, and what it claims.

use harness_backend::{
    Arg, Aspect, Backend, Command, Error, Kernel, LanguageSupport, Launch, Limit, Memory,
    MemoryKind, Program, Queue, Result,
};
use harness_source::{Language, Number, Source};

use crate::answer::Bound;
use crate::function::Function;

/// Extensions that give a device the sub-group functions of the feature `__opencl_c_subgroups`.
const SUB_GROUP_EXTENSIONS: [&str; 2] = ["cl_khr_subgroups", "cl_intel_subgroups"];

pub struct Target<'a> {
    backend: &'a dyn Backend,
    pub(crate) queue: Queue,
    /// OpenCL C, CUDA or HIP if the device can build it, and otherwise the portable subset.
    pub(crate) language: Language,
    support: LanguageSupport,
    has_double: bool,
    has_half: bool,
    pub(crate) largest_group: u64,
}

impl<'a> Target<'a> {
    pub fn new(backend: &'a dyn Backend, queue: Queue) -> Result<Self> {
        let device = queue.device();
        let mut languages = [Language::OpenClC, Language::Cuda, Language::Hip].into_iter();
        let language = languages.find(|language| backend.can_build(device, *language).is_ok());
        let language = language.unwrap_or(Language::Portable);
        backend.can_build(device, language)?;
        let support = match backend.abilities().opencl_c {
            Some(opencl_c) => opencl_c.language_support(device)?,
            None => LanguageSupport {
                version: (1, 2),
                // Level Zero's devices are not asked, so they may flush.
                keeps_subnormal_floats: language != Language::OpenClC,
                ..LanguageSupport::default()
            },
        };
        let limit = |limit| Ok(backend.limit(device, limit)?.unwrap_or(u64::MAX));
        Ok(Self {
            has_double: backend.aspect(device, Aspect::Fp64)?,
            has_half: language == Language::OpenClC && backend.aspect(device, Aspect::Fp16)?,
            largest_group: limit(Limit::MaxGroupSize)?.min(limit(Limit::MaxGroupSizeX)?),
            backend,
            queue,
            language,
            support,
        })
    }

    pub(crate) fn is_opencl(&self) -> bool {
        self.language == Language::OpenClC
    }

    /// Whether the device's own function of CUDA or HIP is called, and not the portable one.
    pub(crate) fn calls_c(&self, function: &Function) -> bool {
        matches!(self.language, Language::Cuda | Language::Hip) && function.cuda.is_some()
    }

    pub(crate) fn has(&self, number: Number) -> bool {
        match number {
            Number::Half => self.has_half,
            Number::Double => self.has_double,
            _ => true,
        }
    }

    pub(crate) fn claims(&self, claim: &str) -> bool {
        let lists = |name: &str| self.support.extensions.contains(name);
        match claim {
            "OpenCL C 2.0" => self.support.version >= (2, 0),
            "__opencl_c_subgroups" => lists(claim) || SUB_GROUP_EXTENSIONS.into_iter().any(lists),
            _ => lists(claim),
        }
    }

    /// Refuses a function of a type that the device does not claim.
    pub(crate) fn require(&self, function: &Function, number: Number) -> Result<()> {
        let lacks = |what| Err(Error::Unsupported(what));
        match function.needs {
            _ if self.support.is_embedded_profile => {
                lacks("the table has the bounds of OpenCL's full profile only".into())
            }
            _ if !self.has(number) => lacks(format!("the device has no {number} functions")),
            _ if function.opencl.is_none() && !self.calls_c(function) => {
                lacks(format!("only CUDA and HIP have {}", function.name))
            }
            Some(claim) if !self.claims(claim) => {
                lacks(format!("the device does not claim {claim}"))
            }
            _ => Ok(()),
        }
    }

    /// Whether `function` may flush subnormal numbers of a type to zero.
    pub(crate) fn flushes(&self, function: &Function, number: Number) -> bool {
        let keeps = match number {
            Number::Half => self.support.keeps_subnormal_halves,
            Number::Float => self.support.keeps_subnormal_floats,
            _ => return false,
        };
        (function.may_flush)(number, !keeps)
    }

    pub(crate) fn bound(&self, function: &Function, number: Number) -> Bound {
        let is_double = usize::from(number == Number::Double);
        match (self.language, &function.cuda, function.hip) {
            (Language::Cuda, Some((steps, _)), _) => Bound::Steps(steps[is_double]),
            (Language::Hip, _, Some(ulps)) => Bound::Ulps(ulps[is_double]),
            _ => {
                let index = usize::from(number != Number::Half) + is_double;
                Bound::Ulps(function.opencl.unwrap_or_default()[index])
            }
        }
    }

    /// Outside OpenCL C the text is portable source.
    pub(crate) fn build(&self, text: &str) -> Result<Program> {
        let mut options = Vec::new();
        let mut language = Language::Portable;
        let mut pragmas = String::new();
        if self.is_opencl() {
            language = Language::OpenClC;
            let (major, minor) = self.support.version;
            options.extend((major >= 2).then(|| format!("-cl-std=CL{major}.{minor}")));
            let wanted = [
                ("cl_khr_fp16", self.has_half),
                ("cl_khr_fp64", self.has_double),
                ("cl_khr_subgroups", self.claims("cl_khr_subgroups")),
            ];
            for (name, _) in wanted.iter().filter(|(_, claimed)| *claimed) {
                pragmas += &format!("#pragma OPENCL EXTENSION {name} : enable\n");
            }
            options.push("-w".into());
        }
        let source = Source::Text {
            language,
            name: "builtins.cl",
            text: &(pragmas + text),
            options: &options,
        };
        let (context, device) = (self.queue.context(), self.queue.device());
        self.backend.build(context, device, &source)
    }

    pub(crate) fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        self.backend.kernel(program, name)
    }

    /// New memory that holds these bytes.
    pub(crate) fn upload(&self, bytes: &[u8]) -> Result<Memory> {
        let (context, device) = (self.queue.context(), self.queue.device());
        let kind = match self.backend.promises(device).buffers {
            true => MemoryKind::Buffer,
            false => MemoryKind::Device,
        };
        let memory = self.backend.allocate(context, device, kind, bytes.len())?;
        self.write(&memory, bytes)?;
        Ok(memory)
    }

    pub(crate) fn write(&self, memory: &Memory, bytes: &[u8]) -> Result<()> {
        self.backend.write(&self.queue, &memory.at(0), bytes)
    }

    pub(crate) fn read(&self, memory: &Memory) -> Result<Vec<u8>> {
        let mut bytes = vec![0; memory.size()];
        self.backend.read(&self.queue, &memory.at(0), &mut bytes)?;
        Ok(bytes)
    }

    /// Launches at least `items`, in whole groups.
    pub(crate) fn launch(
        &self,
        kernel: &Kernel,
        args: Vec<Arg>,
        items: u64,
        group: u64,
    ) -> Result<()> {
        let launch = Launch::new(kernel, args, &[items.next_multiple_of(group)]);
        let launch = Command::Launch(launch.in_groups_of(&[group]));
        self.backend.enqueue(&self.queue, &launch)
    }
}
