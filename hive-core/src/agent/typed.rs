//! Jobs whose value is a Rust type.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;

use super::handle::Agent;
use crate::{
    error::Result,
    model::{Job, RunResult, TypedResult},
};

impl Agent {
    /// [`run`](Self::run), with the schema of that type, and the value as one.
    ///
    /// # Errors
    ///
    /// Also `job_failed` if the value fits the schema but not the type.
    pub fn run_as<T: DeserializeOwned + JsonSchema>(
        &self,
        job: impl Into<Job>,
    ) -> Result<TypedResult<T>> {
        run_as(job.into(), |job| self.run(job))
    }
}

pub(crate) fn run_as<T: DeserializeOwned + JsonSchema>(
    job: Job,
    run: impl FnOnce(Job) -> Result<RunResult>,
) -> Result<TypedResult<T>> {
    let schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<T>();
    let result = run(job.schema(schema.to_value()))?;
    match T::deserialize(&result.value) {
        Ok(value) => Ok(TypedResult { value, result }),
        Err(error) => Err(result.with_wrong_value(&error.to_string())),
    }
}
