//! Typed values straight from a checked document, with no tree of `Value`s between.

use std::borrow::Cow;

use serde::{
    Deserializer,
    de::{DeserializeOwned, DeserializeSeed, Error as _, MapAccess, SeqAccess, Visitor},
    forward_to_deserialize_any,
};
use serde_json::{Error, Result};

use super::{Raw, Scanner};

impl Raw<'_> {
    pub(crate) fn deserialize<T: DeserializeOwned>(self) -> Result<T> {
        T::deserialize(&mut Scanner::resume(self.bytes(), 0, usize::MAX))
    }
}

fn next_value<'a>(scanner: &mut Scanner<'a>) -> Result<Raw<'a>> {
    scanner.value().map_err(|_| Error::custom("expected a value"))
}

impl<'de> Deserializer<'de> for &mut Scanner<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let (visited, end) = if self.eat(b'{') {
            (visitor.visit_map(&mut *self)?, b'}')
        } else if self.eat(b'[') {
            (visitor.visit_seq(&mut *self)?, b']')
        } else {
            let scalar = next_value(self)?;
            return match scalar.as_str() {
                Some(Cow::Borrowed(text)) => visitor.visit_borrowed_str(text),
                Some(Cow::Owned(text)) => visitor.visit_string(text),
                None => scalar.to_value().deserialize_any(visitor),
            };
        };
        if self.eat(end) { Ok(visited) } else { Err(Error::custom("too many items")) }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.peek() != Some(b'n') {
            return visitor.visit_some(self);
        }
        next_value(self).and_then(|_| visitor.visit_none())
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        next_value(self)?.to_value().deserialize_enum(name, variants, visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for Scanner<'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.eat(b',');
        (self.peek() != Some(b']')).then(|| seed.deserialize(self)).transpose()
    }
}

impl<'de> MapAccess<'de> for Scanner<'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.eat(b',');
        (self.peek() != Some(b'}')).then(|| seed.deserialize(self)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.eat(b':');
        seed.deserialize(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use crate::json::parse;

    #[test]
    fn it_gives_what_the_tree_of_values_has() {
        let text = br#" {"a" : [1, -2, 0.1, 18446744073709551615, [], {}, [[null]]],
            "\u00e9\n": "\ud83d\udc1d \ud83d", "b": {"c": true, "d": ""}} "#;
        let raw = parse(text, 8).unwrap();
        assert_eq!(raw.deserialize::<Value>().unwrap(), raw.to_value());
    }

    #[test]
    fn a_value_of_another_shape_is_an_error() {
        let pair =
            |text: &str| parse(text.as_bytes(), 8).unwrap().deserialize::<(u8, Option<u8>)>();
        assert_eq!(pair("[1, null]").unwrap(), (1, None));
        assert_eq!(pair("[1, 2]").unwrap(), (1, Some(2)));
        for text in ["[1]", "[1, 2, 3]", "[1, 300]", "{}", "null"] {
            assert!(pair(text).is_err(), "{text}");
        }
    }
}
