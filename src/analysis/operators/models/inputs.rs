//! An operator's inputs, as far as they are recorded and make sense.

use serde_json::Value;

use crate::execution::operators::Operation;

/// No tensor has more, and below it the formulas are exact enough.
const MOST_ELEMENTS: f64 = (1u64 << 48) as f64;
const MOST_DIMENSIONS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    /// As in the names of peaks, such as `bf16`.
    pub name: &'static str,
    pub bytes: u8,
}

/// Each after the beginning of PyTorch's name for it.
const TYPES: [(&str, &str, u8); 17] = [
    ("float", "f32", 4),
    ("double", "f64", 8),
    ("BFloat16", "bf16", 2),
    ("Half", "f16", 2),
    ("Float8", "f8", 1),
    ("Float4", "f6f4", 1),
    ("complex<float>", "c64", 8),
    ("complex<double>", "c128", 16),
    ("bool", "bool", 1),
    ("signed char", "i8", 1),
    ("unsigned char", "i8", 1),
    ("char", "i8", 1),
    ("short", "i16", 2),
    ("int", "i32", 4),
    ("unsigned int", "i32", 4),
    ("long", "i64", 8),
    ("__int64", "i64", 8),
];

/// What kernels' names say of their elements.
const IN_KERNELS: [(&str, &[&str]); 4] = [
    ("BFloat16", &["BFloat16", "bfloat16", "bf16", "_BBS_", "_B_BS_"]),
    ("Half", &["c10::Half", "__half", "_HHS_", "_H_HS_", "_fp16", "_f16"]),
    ("float", &["<float,", "<float>", "_SB_", "_S_B_", "sgemm"]),
    ("double", &["<double,", "<double>", "_DB_", "_D_B_", "dgemm"]),
];

impl Type {
    fn named(name: &str) -> Option<Self> {
        let name = name.trim_start_matches("c10::");
        TYPES.iter().find(|it| name.starts_with(it.0)).map(|&(_, name, bytes)| Self { name, bytes })
    }

    /// The type that a kernel is made for. One of 16 bits computes in floats, and so may name those too.
    fn of_kernel(kernel: &str) -> Option<Self> {
        if let Some((_, rest)) = kernel.split_once("OpaqueType<") {
            let bytes = rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()?;
            return Some(Self { name: "", bytes });
        }
        let named =
            IN_KERNELS.iter().find(|(_, signs)| signs.iter().any(|it| kernel.contains(it)))?;
        let is_mixed = ["f8", "F8", "fp8", "Float8", "Cast", "copy_kernel"]
            .iter()
            .any(|it| kernel.contains(it));
        Self::named(named.0).filter(|_| !is_mixed)
    }

    pub fn is_float(self) -> bool {
        self.name.starts_with(['f', 'c']) || self.name == "bf16"
    }
}

#[derive(Clone)]
pub struct Tensor {
    pub shape: Vec<f64>,
    pub strides: Option<Vec<f64>>,
    pub kind: Option<Type>,
}

impl Tensor {
    pub fn elements(&self) -> f64 {
        self.shape.iter().product()
    }

    pub fn element_bytes(&self) -> Option<f64> {
        self.kind.map(|kind| kind.bytes.into())
    }

    /// Of a new tensor like it.
    pub fn full_bytes(&self) -> Option<f64> {
        Some(self.elements() * self.element_bytes()?)
    }

    /// What it takes in memory, where a dimension that is broadcast takes nothing.
    pub fn bytes(&self) -> Option<f64> {
        let is_stored =
            |at: &usize| self.strides.as_ref().is_none_or(|strides| strides[*at] != 0.0);
        let stored: f64 =
            (0..self.shape.len()).filter(is_stored).map(|at| self.shape[at]).product();
        Some(stored.min(self.elements()) * self.element_bytes()?)
    }
}

pub struct Inputs {
    shapes: Value,
    recorded: Value,
    /// For tensors whose own type is not recorded, as in markers and in lists.
    kernels_type: Option<Type>,
}

fn sizes(list: &Value) -> Option<Vec<f64>> {
    let list = list.as_array().filter(|list| list.len() <= MOST_DIMENSIONS)?;
    list.iter().map(|size| Some(size.as_u64()? as f64)).collect()
}

fn shape(list: &Value) -> Option<Vec<f64>> {
    sizes(list).filter(|all| all.iter().map(|it| it.max(1.0)).product::<f64>() <= MOST_ELEMENTS)
}

impl Inputs {
    /// `kernel` is the name of the one that does its work.
    pub fn of(operation: &Operation, kernel: &str) -> Self {
        let json = |text: Option<&str>| text.and_then(|it| serde_json::from_str(it).ok());
        Self {
            shapes: json(operation.shapes.as_deref()).unwrap_or_default(),
            recorded: json(operation.arguments.as_deref()).unwrap_or_default(),
            kernels_type: Type::of_kernel(kernel),
        }
    }

    pub fn count(&self) -> usize {
        self.shapes.as_array().map_or(0, Vec::len)
    }

    /// Whether an input has sizes that no tensor has.
    pub fn is_absurd(&self) -> bool {
        (0..self.count()).any(|at| shape(&self.shapes[at]).is_none() && self.list(at).is_none())
    }

    pub fn tensor(&self, at: usize) -> Option<Tensor> {
        let shape = shape(&self.shapes[at])?;
        let kind = match self.recorded["Input type"][at].as_str() {
            Some(name) if shape.is_empty() => Some(Type::named(name)?),
            Some(name) => Type::named(name),
            None if shape.is_empty() => return None,
            None => self.kernels_type,
        };
        let strides =
            sizes(&self.recorded["Input Strides"][at]).filter(|it| it.len() == shape.len());
        Some(Tensor { shape, strides, kind })
    }

    pub fn tensors(&self) -> impl Iterator<Item = Tensor> {
        (0..self.count()).filter_map(|at| self.tensor(at))
    }

    /// PyTorch leaves a long list empty.
    pub fn list(&self, at: usize) -> Option<Vec<Tensor>> {
        let list = self.shapes[at].as_array().filter(|list| !list.is_empty())?;
        let tensor =
            |it| Some(Tensor { shape: shape(it)?, strides: None, kind: self.kernels_type });
        list.iter().map(tensor).collect()
    }

    /// An input that is no tensor: a number, a truth value or a list of those.
    pub fn values(&self, at: usize) -> Option<Vec<f64>> {
        let text = self.recorded["Concrete Inputs"][at].as_str().filter(|it| !it.is_empty())?;
        let value = |word: &str| match word {
            "True" => Some(1.0),
            "False" => Some(0.0),
            number => number.parse().ok().filter(|it: &f64| it.abs() <= MOST_ELEMENTS),
        };
        let words = text.trim_matches(['[', ']']).split(',').map(str::trim);
        words.filter(|word| !word.is_empty()).map(value).collect()
    }

    pub fn value(&self, at: usize) -> Option<f64> {
        self.values(at)?.first().copied()
    }

    /// A setting for each of some dimensions, where one value stands for all.
    pub fn for_each(&self, at: usize, dimensions: usize) -> Option<Vec<f64>> {
        match self.values(at)? {
            one if one.len() == 1 => Some(vec![one[0]; dimensions]),
            all => Some(all).filter(|all| all.len() == dimensions),
        }
    }
}

/// The shape to which two are broadcast.
pub fn broadcast(a: &[f64], b: &[f64]) -> Option<Vec<f64>> {
    let size = |shape: &[f64], back: usize| shape.iter().rev().nth(back).copied().unwrap_or(1.0);
    let joined = |back| match (size(a, back), size(b, back)) {
        (1.0, size) | (size, 1.0) => Some(size),
        (a, b) => (a == b).then_some(a),
    };
    (0..a.len().max(b.len())).rev().map(joined).collect()
}
