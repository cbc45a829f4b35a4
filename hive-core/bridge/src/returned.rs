//! Results that the host passes back as arguments. Only the fields that the core needs are read.

use hive_core::{Batch, Hook, Message, ModelUsage, Object, Payload, Receipt, Usage, Value};

use crate::{
    Failure,
    args::{Args, Argument},
};

fn message(args: &Args, fields: Object) -> Result<Message, Failure> {
    args.returned(fields, |args| {
        let mut message = Message::default();
        (message.id, message.sender, message.text) =
            (args.take("id")?, args.take("sender")?, args.take("text")?);
        message.payload = Payload::parse(&message.text);
        Ok(message)
    })
}

impl Argument for Message {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let fields = args.take(name)?;
        message(args, fields)
    }
}

/// A list of messages, or just one.
pub(crate) struct Messages(pub(crate) Vec<Message>);

impl Argument for Messages {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let items = match args.take(name)? {
            Value::Array(items) => items,
            one => vec![one],
        };
        let read = |item| match item {
            Value::Object(fields) => message(args, fields),
            _ => Err(Failure {
                wrong_type: true,
                ..args.invalid(name, "messages as they were received")
            }),
        };
        items.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

impl Argument for Batch {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let fields = args.take(name)?;
        args.returned(fields, |args| {
            let mut batch = Self::default();
            (batch.messages, batch.control) =
                (args.take::<Messages>("messages")?.0, args.take::<Messages>("control")?.0);
            Ok(batch)
        })
    }
}

impl Argument for Receipt {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let fields = args.take(name)?;
        args.returned(fields, |args| {
            let mut text = |name| args.take::<String>(name);
            let [id, recipient, sender, text] =
                [text("id")?, text("recipient")?, text("sender")?, text("text")?];
            Ok(Self::new(id, recipient, sender, text, args.take("timestamp")?))
        })
    }
}

impl Argument for Hook {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let fields = args.take(name)?;
        args.returned(fields, |args| Ok(Self::parse(args.take::<Value>("input")?.to_string())?))
    }
}

fn model_usage(args: &Args, fields: Object) -> Result<ModelUsage, Failure> {
    args.returned(fields, |args| {
        let mut spent = ModelUsage::default();
        spent.requests = args.take("requests")?;
        spent.input_tokens = args.take("input_tokens")?;
        spent.output_tokens = args.take("output_tokens")?;
        spent.cache_creation_input_tokens = args.take("cache_creation_input_tokens")?;
        spent.cache_read_input_tokens = args.take("cache_read_input_tokens")?;
        Ok(spent)
    })
}

impl Argument for ModelUsage {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let fields = args.take(name)?;
        model_usage(args, fields)
    }
}

impl Argument for Usage {
    fn take(args: &mut Args, name: &'static str) -> Result<Self, Failure> {
        let fields = args.take(name)?;
        let mut usage = Self::default();
        for (model, counters) in args.returned(fields, |args| args.take::<Object>("models"))? {
            let counters = counters.as_object().cloned().unwrap_or_default();
            usage.models.insert(model, model_usage(args, counters)?);
        }
        Ok(usage)
    }
}
