//! What a generic launcher was asked to run, from its template arguments.

use super::parts::Entity;

/// Kernels that run the functor that they are given. `*` stands for any text at either end.
const LAUNCHERS: &[&str] = &[
    "*elementwise*",
    "reduce_kernel",
    "multi_tensor_apply_kernel",
    "kentry",
    "Kernel",
    "Kernel2",
    "device_kernel",
    "*_parallel_launch_*",
    "forall*",
    "*KernelLauncher*",
    "launch_global*",
    "_kernel_agent",
    "RoundedRangeKernel*",
    "__pf_kernel_wrapper",
];

/// Types that pass the work on to one of their own arguments.
const WRAPPERS: &[&str] = &[
    "gpu_kernel_impl*",
    "gpu_index_kernel",
    "BinaryFunctor",
    "AUnaryFunctor",
    "BUnaryFunctor",
    "ReduceOp",
    "func_wrapper_t",
    "distribution_nullary_kernel",
    "ParallelFor",
    "ParallelReduce",
    "ParallelScan*",
    "CombinedFunctorReducer",
    "enable_sm*",
];

/// Types that describe the data or the launch, and not the work.
const PLUMBING: &[&str] = &[
    "array",
    "Array",
    "complex",
    "OpaqueType",
    "TensorList*",
    "*OffsetCalculator",
    "LoadWith*",
    "StoreWith*",
    "*Policy",
    "*_exec*",
    "*iterator",
    "Iteration*",
    "Index*Global*",
    "ForallParamPack",
    "gfx*",
    "item",
    "true",
    "false",
];

/// How types are spelled, and what a label calls them. PyTorch's default, `float`, goes unsaid.
const ELEMENTS: &[(&str, &str)] = &[
    ("float", ""),
    ("double", "double"),
    ("Half", "half"),
    ("__half", "half"),
    ("_Float16", "half"),
    ("BFloat16", "bf16"),
    ("Float8_*", "fp8"),
    ("bool", "bool"),
    ("char", "char"),
    ("short", "short"),
    ("int", "int"),
    ("long", "long"),
];

/// llama.cpp's `ggml_type`, from 0. Retired numbers are `-`.
const GGML_TYPES: &str = "f32 f16 q4_0 q4_1 - - q5_0 q5_1 q8_0 q8_1 q2_K q3_K q4_K q5_K q6_K q8_K";

const DEEPEST: usize = 6;

/// What a generic kernel was instantiated to do.
#[derive(Default)]
pub struct WrappedWork {
    /// The functors or functions that do the work.
    pub names: Vec<String>,
    /// What tells their instances apart, such as the type of the elements.
    pub variant: Vec<String>,
    /// Parameters that tell instances apart, and are too many to show.
    pub tuning: Option<String>,
}

fn is_among(name: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| {
        let text = pattern.trim_matches('*');
        match (pattern.starts_with('*'), pattern.ends_with('*')) {
            (true, true) => name.contains(text),
            (true, false) => name.ends_with(text),
            (false, true) => name.starts_with(text),
            (false, false) => name == text,
        }
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

fn element(word: &str) -> Option<&'static str> {
    ELEMENTS.iter().find(|(spelling, _)| is_among(word, &[spelling])).map(|(_, name)| *name)
}

pub fn of(kernel: &Entity) -> WrappedWork {
    let (arguments, mut wrapped) = (kernel.arguments(), WrappedWork::default());
    let is_launcher = is_among(kernel.name, LAUNCHERS);
    // Any kernel that is given a lambda or a function is a launcher of that.
    let is_code =
        |text: &&str| text.starts_with('&') || Entity::of(text).is_some_and(|it| it.is_lambda);
    let mut given = arguments.iter().copied().filter(|text| is_launcher || is_code(text));
    let found = given.find_map(|text| Some((text, functor(text, DEEPEST)?)));
    match found {
        Some((text, functor)) if kernel.path[0] == "at" || functor.path[0] == "at" => {
            wrapped = pytorch(kernel, text, &functor);
        }
        Some((_, functor)) => wrapped.names.push(functor.numbered_name()),
        None => {}
    }
    match kernel.path[0] {
        "Kokkos" => wrapped.variant.extend(arguments.first().and_then(|body| work_tag(body))),
        "ck" if !arguments.is_empty() => {
            let numbers = arguments.iter().flat_map(|text| words(text));
            let numbers = numbers.filter_map(|word| word.trim_end_matches(['u', 'l']).parse().ok());
            wrapped.tuning = Some(format!("{:?}", numbers.collect::<Vec<u64>>()));
        }
        _ => wrapped.variant.extend(arguments.iter().filter_map(|text| ggml_type(text))),
    }
    wrapped
}

/// The functor in a template argument, if it is one or wraps one.
fn functor(text: &str, depth: usize) -> Option<Entity<'_>> {
    let text = text.strip_prefix("&(").and_then(|text| text.strip_suffix(')')).unwrap_or(text);
    let entity = Entity::of(text)?;
    if is_among(entity.name, WRAPPERS) {
        let depth = depth.checked_sub(1)?;
        return entity.arguments().into_iter().find_map(|text| functor(text, depth));
    }
    let is_number = entity.name.starts_with(|first: char| first.is_ascii_digit() || first == '-');
    let is_data = is_number || element(entity.name).is_some() || is_among(entity.name, PLUMBING);
    (!is_data).then_some(entity)
}

/// `text` is the argument that holds the functor.
fn pytorch(kernel: &Entity, text: &str, found: &Entity) -> WrappedWork {
    let endings = ["_impl", "_cuda", "_kernel", "_cuda", "CUDAKernelImpl"];
    let name = endings.iter().fold(found.name, |name, end| name.strip_suffix(end).unwrap_or(name));
    let (arguments, mut names) = (kernel.arguments(), vec![name.to_string()]);
    if kernel.name == "multi_tensor_apply_kernel" {
        let operations = arguments.iter().filter_map(|text| functor(text, 0)).skip(1);
        names.extend(operations.take(1).map(|operation| operation.name.into()));
    }
    // A functor's own arguments give the type, or else its lambda's parameters do.
    let typed = if found.is_lambda && found.arguments().is_empty() { found.last } else { text };
    let element = words(typed).find_map(element).filter(|name| !name.is_empty());
    let has = |wrappers: &[&str]| words(text).any(|word| wrappers.contains(&word));
    let is_narrow = kernel.name.starts_with("vectorized") && arguments.first() == Some(&"2");
    let variant = [
        element,
        has(&["AUnaryFunctor", "BUnaryFunctor"]).then_some("scalar"),
        is_narrow.then_some("x2"),
    ];
    WrappedWork {
        names,
        variant: variant.into_iter().flatten().map(String::from).collect(),
        tuning: None,
    }
}

/// The tag in a Kokkos policy, which picks one of a functor's operators.
fn work_tag(body: &str) -> Option<String> {
    let arguments = Entity::of(body)?.arguments();
    let mut policies = arguments.into_iter().filter_map(Entity::of);
    let traits = policies.find(|policy| policy.name.ends_with("Policy"))?.arguments();
    let tag =
        traits.into_iter().filter_map(|text| functor(text, 0)).find(|it| it.path[0] != "Kokkos");
    tag.map(|tag| tag.name.into())
}

fn ggml_type(argument: &str) -> Option<String> {
    let number = argument.strip_prefix("(ggml_type)")?;
    let name = GGML_TYPES.split(' ').nth(number.parse().ok()?).filter(|name| *name != "-");
    Some(name.map_or_else(|| format!("type {number}"), String::from))
}
