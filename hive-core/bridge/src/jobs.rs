//! The arguments of jobs and agents that are no plain options: schemas, images and the host's functions.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use hive_core::{
    CancelCall, Hook, HookOutcome, Job, Object, PromptImage, Respond, ResumeOptions, SpawnOptions,
    StartCall, Tool, Value, reflect::Builder,
};

use crate::{
    args::{Args, Argument},
    failure::Failure,
    options::{fill, fill_except, options_of},
    reply::Viewable,
    table::{Param, Passed, Type},
};

/// Starts one of the host's functions, and does not wait for it.
pub type Host = Arc<dyn Fn(HostCall) -> CancelCall + Send + Sync>;

pub struct HostCall {
    /// The number that the host has passed in the function's place.
    pub function: u32,
    pub input: Box<dyn Viewable>,
    pub respond: Respond<Value>,
}

pub(crate) struct HostFunction(Host, u32);

impl HostFunction {
    /// `read` makes the core's value of its answer.
    pub(crate) fn start<T: 'static>(
        &self,
        input: impl Viewable + 'static,
        respond: Respond<T>,
        read: impl FnOnce(Value) -> Result<T, String> + Send + 'static,
    ) -> CancelCall {
        let respond = Box::new(|answer: Result<Value, String>| respond(answer.and_then(read)));
        (self.0)(HostCall { function: self.1, input: Box::new(input), respond })
    }
}

/// The option that a member is given apart from the rest, and those that only a member has.
const NOT_A_MEMBERS: &[&str] = &["name"];
const ONLY_A_MEMBERS: &[&str] = &["prompt", "plan_mode_required", "resume_on_mail"];

const SCHEMA_DOCS: &[&str] = &[
    " What a job's `value` must fit: a JSON Schema, or one of the language's own, whose type the value",
    " then has.",
];

pub(crate) fn written(
    name: &'static str,
    docs: &'static [&'static str],
    types: [&'static str; 2],
) -> Param {
    let [python, typescript] = types;
    Param { docs, ..Param::new(name, Type::Written { python, typescript }, Passed::Named) }
}

pub(crate) fn schema(typescript: &'static str) -> Param {
    written("schema", SCHEMA_DOCS, ["object", typescript])
}

/// A builder's options, but for those, with `tools` and `gate`, as the interface of that name. The
/// schema is left out too, since its type depends on the call.
pub(crate) fn with_functions<B: Builder>(name: &'static str, left_out: &[&str]) -> Vec<Param> {
    let mut params = options_of::<B>(name);
    params.retain(|param| !left_out.contains(&param.name) && param.name != "schema");
    let group = params.first().and_then(|param| param.group);
    let tools = written(
        "tools",
        &[" Functions for its model to call, as `mcp__hive__NAME`. They need no permission."],
        ["Iterable[Callable[..., object]]", "readonly Tool[]"],
    );
    let gate = written(
        "gate",
        &[
            " A function that judges each tool call, request for permission, task event and end of a",
            " turn, as for `run_hook`. An exception or a timeout refuses.",
        ],
        ["Callable[[Hook], HookOutcome | Awaitable[HookOutcome | None] | None]", "Gate"],
    );
    params.extend([tools, gate].map(|param| Param { group, ..param }));
    params
}

impl Args {
    /// The packages keep each function, and pass its number.
    pub(crate) fn function(&mut self, name: &'static str) -> Result<Option<HostFunction>, Failure> {
        let Some(number) = self.take::<Option<u64>>(name)? else { return Ok(None) };
        let function = self.host.clone().zip(number.try_into().ok());
        let (host, number) = function.ok_or_else(|| Failure::internal("a function has no host"))?;
        Ok(Some(HostFunction(host, number)))
    }

    fn tools(&mut self) -> Result<Vec<Tool>, Failure> {
        let read = |args: &mut Self| {
            let function = args.function("function")?;
            let function = function.ok_or_else(|| Failure::internal("a tool has no function"))?;
            let start = Arc::new(move |input: Object, respond| function.start(input, respond, Ok));
            let tool = Tool::started_by(args.take("name")?, args.value("schema")?, start);
            Ok(tool
                .description(args.take::<String>("description")?)
                .read_only(args.take("read_only")?))
        };
        let described = self.take::<Option<Vec<Object>>>("tools")?.unwrap_or_default();
        described.into_iter().map(|fields| self.within(fields, read)).collect()
    }

    fn gate(&mut self) -> Result<Option<StartCall<Hook, HookOutcome>>, Failure> {
        let Some(gate) = self.function("gate")? else { return Ok(None) };
        Ok(Some(Arc::new(move |hook, respond| gate.start(hook, respond, verdict))))
    }

    /// Those options, with the ones that were given.
    pub(crate) fn spawn_options(
        &mut self,
        options: SpawnOptions,
        left_out: &[&str],
    ) -> Result<SpawnOptions, Failure> {
        let options = fill_except(options, self, left_out)?.tools(self.tools()?);
        Ok(self.gate()?.into_iter().fold(options, SpawnOptions::gate_started_by))
    }

    /// An image is a path, or an object with its bytes in Base64.
    fn images(&mut self) -> Result<Vec<PromptImage>, Failure> {
        let given = self.value::<Option<Vec<Value>>>("images")?.unwrap_or_default();
        let read = |image: Value| match image {
            Value::String(path) => Some(PromptImage::File(path.into())),
            other => Some(BASE64_STANDARD.decode(other.get("base64")?.as_str()?).ok()?.into()),
        };
        let wrong = || Failure { wrong_type: true, ..self.invalid("images", "paths or bytes") };
        given.into_iter().map(|image| read(image).ok_or_else(wrong)).collect()
    }
}

fn verdict(answer: Value) -> Result<HookOutcome, String> {
    let outcome = serde_json::from_value::<Option<HookOutcome>>(answer);
    Ok(outcome
        .map_err(|error| format!("it gave no HookOutcome: {error}"))?
        .unwrap_or(HookOutcome::Allow))
}

impl Argument for SpawnOptions {
    fn params(_: &'static str) -> Vec<Param> {
        let mut params = with_functions::<Self>(Self::NAME, NOT_A_MEMBERS);
        params.push(schema("Schema<T>"));
        params
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        args.spawn_options(Self::new(), NOT_A_MEMBERS)
    }
}

/// The options of an agent without a team. With `HAS_SCHEMA` false, its job has that.
pub(crate) struct Solo<const HAS_SCHEMA: bool>(pub(crate) SpawnOptions);

impl<const HAS_SCHEMA: bool> Argument for Solo<HAS_SCHEMA> {
    fn params(_: &'static str) -> Vec<Param> {
        let mut params = with_functions::<SpawnOptions>("AgentOptions", ONLY_A_MEMBERS);
        for group in params.iter_mut().filter_map(|param| param.group.as_mut()) {
            group.has_call_options = false;
        }
        params.extend(HAS_SCHEMA.then(|| schema("Schema<T>")));
        params
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        args.spawn_options(SpawnOptions::new(), ONLY_A_MEMBERS).map(Self)
    }
}

impl Argument for ResumeOptions {
    fn params(_: &'static str) -> Vec<Param> {
        with_functions::<Self>(Self::NAME, &[])
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        let options = fill(Self::new(), args)?.tools(args.tools()?);
        Ok(args.gate()?.into_iter().fold(options, Self::gate_started_by))
    }
}

impl Argument for Job {
    fn params(_: &'static str) -> Vec<Param> {
        let images = written(
            "images",
            &[" PNG, JPEG, GIF or WebP images for the prompt, each as a path or as its bytes."],
            ["Iterable[str | PathLike[str] | bytes]", "readonly (PathLike | Uint8Array)[]"],
        );
        [String::params("prompt"), vec![images, schema("Schema<T>")]].concat()
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        fill(Self::new(args.take::<String>("prompt")?).images(args.images()?), args)
    }
}
