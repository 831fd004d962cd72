//! The adapter for scalar, aggregate and window functions.
#![allow(unsafe_code)]

use std::any::Any;
use std::ffi::c_void;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use sqlite_loadable::FunctionFlags;
use sqlite_loadable::ext::{sqlite3_context, sqlite3_value};

use super::api::{c_text, guard, host, result_code};
use super::{Db, Value, value};
use crate::base::error::{Result, bail};
use crate::base::reserve;

/// The declaration of an SQL function, on connections whose state is a `C`.
pub struct Function<C> {
    /// Such as `rocprof_window(from, to [, mode])`.
    pub signature: &'static str,
    pub about: &'static str,
    pub example: &'static str,
    pub arguments: RangeInclusive<usize>,
    pub effect: Effect,
    pub body: Body<C>,
}

/// What a function does besides giving a result, which decides where SQLite allows it.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// The result depends on the arguments alone.
    None,
    /// As `None`, and it is registered only where the host has no function of that name.
    StandIn,
    /// It reads settings, traces or devices.
    Reads,
    /// It changes a setting or writes a file, so a database's own views cannot call it.
    Changes,
}

pub enum Body<C> {
    Scalar(fn(&C, &Call) -> Result<Value<'static>>),
    /// Also usable as a window function. It takes exactly `arguments.start()` arguments.
    Aggregate(fn() -> Box<dyn Aggregate>),
}

/// The state of an aggregate over one group or window frame.
pub trait Aggregate {
    fn add(&mut self, arguments: &[Value]) -> Result<()>;
    /// Takes out the oldest row, whose arguments these are.
    fn remove(&mut self, arguments: &[Value]) -> Result<()>;
    fn result(&mut self) -> Result<Value<'static>>;
}

/// One call of a scalar function.
pub struct Call<'a> {
    pub arguments: Vec<Value<'a>>,
    context: *mut sqlite3_context,
}

impl<'a> Call<'a> {
    /// An argument, or NULL if it was left out.
    pub fn argument(&self, index: usize) -> &Value<'a> {
        self.arguments.get(index).unwrap_or(&Value::Null)
    }

    /// Something made from the first argument, kept for as long as that is a constant.
    pub fn prepared<T: Any>(&self, make: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        // SAFETY: the context is live, and slot 0 only ever holds a boxed `Rc<dyn Any>`.
        let kept = unsafe { host!(get_auxdata(self.context, 0)).cast::<Rc<dyn Any>>().as_ref() };
        if let Some(kept) = kept.and_then(|kept| kept.clone().downcast().ok()) {
            return Ok(kept);
        }
        let made = Rc::new(make()?);
        let boxed = Box::into_raw(Box::new(made.clone() as Rc<dyn Any>));
        // SAFETY: SQLite now owns the box, and frees it with `destroy`.
        unsafe { host!(set_auxdata(self.context, 0, boxed.cast(), Some(destroy::<Rc<dyn Any>>))) };
        Ok(made)
    }
}

struct Registered<C> {
    function: Function<C>,
    state: Rc<C>,
}

impl<C> Function<C> {
    pub fn name(&self) -> &'static str {
        self.signature.split('(').next().unwrap_or_default()
    }

    pub fn register(self, db: &Arc<Db>, state: &Rc<C>) -> Result<()> {
        let flags = match self.effect {
            Effect::StandIn if self.is_in_host(db) => return Ok(()),
            Effect::None | Effect::StandIn => {
                FunctionFlags::DETERMINISTIC | FunctionFlags::INNOCUOUS
            }
            Effect::Reads => FunctionFlags::empty(),
            Effect::Changes => FunctionFlags::DIRECTONLY,
        };
        let flags = (flags | FunctionFlags::UTF8).bits();
        let (name, count) = (c_text(self.name()), *self.arguments.start() as i32);
        let is_scalar = matches!(self.body, Body::Scalar(_));
        let data =
            Box::into_raw(Box::new(Registered { function: self, state: state.clone() })).cast();
        let destroy = Some(destroy::<Registered<C>> as unsafe extern "C" fn(*mut c_void));
        // SAFETY: SQLite owns `data`, and frees it with `destroy` even if this fails. The
        // callbacks are the ones for its type.
        let code = unsafe {
            if is_scalar {
                // Any count is let through, so that a wrong one gets the signature.
                let call = Some(call::<C> as _);
                host!(create_function_v2(
                    db.handle(),
                    name.as_ptr(),
                    -1,
                    flags,
                    data,
                    call,
                    None,
                    None,
                    destroy
                ))
            } else {
                host!(create_window_function(
                    db.handle(),
                    name.as_ptr(),
                    count,
                    flags,
                    data,
                    Some(add::<C>),
                    Some(finish::<C>),
                    Some(current::<C>),
                    Some(remove::<C>),
                    destroy,
                ))
            }
        };
        // Busy means that a running statement may use another extension's function of this name.
        let is_kept = code == sqlite3ext_sys::SQLITE_BUSY as i32;
        if code == 0 || is_kept { Ok(()) } else { Err(db.last_error()) }
    }

    fn is_in_host(&self, db: &Arc<Db>) -> bool {
        let arguments = vec!["1"; *self.arguments.start()].join(",");
        let probe = db.prepare(&format!("SELECT {}({arguments})", self.name()));
        !probe.is_err_and(|error| error.to_string().starts_with("no such function"))
    }
}

/// Frees a box that SQLite was given.
///
/// # Safety
/// `boxed` came from `Box::<T>::into_raw`, and is not used again.
pub(super) unsafe extern "C" fn destroy<T>(boxed: *mut c_void) {
    // SAFETY: promised by the caller.
    let boxed = unsafe { Box::from_raw(boxed.cast::<T>()) };
    let _ = guard(|| {
        drop(boxed);
        Ok(())
    });
}

/// Runs a callback's work, and sets its result or its error.
///
/// # Safety
/// `context` is that of a running function that was registered with a `Registered<C>`.
unsafe fn respond<C>(
    context: *mut sqlite3_context,
    work: impl FnOnce(&Registered<C>) -> Result<Option<Value<'static>>>,
) {
    // SAFETY: promised by the caller. SQLite copies the message.
    unsafe {
        let registered = &*host!(user_data(context)).cast::<Registered<C>>();
        match guard(|| work(registered)) {
            Ok(Some(result)) => value::write(context, &result),
            Ok(None) => {}
            Err(error) => {
                let error = error.within(registered.function.name());
                host!(result_error(context, c_text(&error.to_string()).as_ptr(), -1));
                host!(result_error_code(context, result_code(&error)));
            }
        }
    }
}

unsafe extern "C" fn call<C>(
    context: *mut sqlite3_context,
    count: i32,
    values: *mut *mut sqlite3_value,
) {
    let work = |Registered { function, state }: &Registered<C>| {
        let Body::Scalar(body) = function.body else { unreachable!("registered as a scalar") };
        if !function.arguments.contains(&(count as usize)) {
            bail!("expected {}, but found {count} argument(s)", function.signature);
        }
        reserve::check()?;
        // SAFETY: SQLite keeps the arguments until this call returns.
        let arguments = unsafe { value::read_all(count, values) };
        body(state, &Call { arguments, context }).map(Some)
    };
    // SAFETY: SQLite calls this with a live context.
    unsafe { respond(context, work) }
}

type State = Option<Box<Box<dyn Aggregate>>>;

/// Runs `work` on the slot that holds the group's state, which it may take.
///
/// # Safety
/// As for `respond`, of an aggregate.
unsafe fn with_state<C>(
    context: *mut sqlite3_context,
    is_last: bool,
    work: impl FnOnce(&mut dyn Aggregate) -> Result<Option<Value<'static>>>,
) {
    let work = |registered: &Registered<C>| {
        let Body::Aggregate(start) = registered.function.body else { unreachable!("an aggregate") };
        // SAFETY: SQLite gives aligned memory that starts as zeros, which is `None`.
        let slot = unsafe {
            host!(aggregate_context(context, size_of::<State>() as i32)).cast::<State>().as_mut()
        };
        let Some(slot) = slot else { bail!("out of memory") };
        let mut state = slot.take().unwrap_or_else(|| Box::new(start()));
        let result = work(&mut **state);
        if !is_last {
            *slot = Some(state);
        }
        result
    };
    // SAFETY: promised by the caller.
    unsafe { respond(context, work) }
}

unsafe extern "C" fn add<C>(
    context: *mut sqlite3_context,
    count: i32,
    values: *mut *mut sqlite3_value,
) {
    // SAFETY: SQLite calls this with a live context and arguments.
    unsafe {
        with_state::<C>(context, false, |state| {
            reserve::check()?;
            state.add(&value::read_all(count, values)).map(|()| None)
        })
    }
}

unsafe extern "C" fn remove<C>(
    context: *mut sqlite3_context,
    count: i32,
    values: *mut *mut sqlite3_value,
) {
    // SAFETY: SQLite calls this with a live context and arguments.
    unsafe {
        with_state::<C>(context, false, |state| {
            state.remove(&value::read_all(count, values)).map(|()| None)
        })
    }
}

unsafe extern "C" fn current<C>(context: *mut sqlite3_context) {
    // SAFETY: SQLite calls this with a live context.
    unsafe { with_state::<C>(context, false, |state| state.result().map(Some)) }
}

unsafe extern "C" fn finish<C>(context: *mut sqlite3_context) {
    // SAFETY: SQLite calls this with a live context, once for each group, also after an error.
    unsafe { with_state::<C>(context, true, |state| state.result().map(Some)) }
}
