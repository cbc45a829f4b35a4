//! Prices, and the parts of a usage that have their own.

use hive_core::{CostReport, ErrorKind, Price, Prices, Usage, Value};
use serde_json::json;

use crate::support::*;

/// Dollars for each token, so that the sums are easy to follow.
fn table() -> Value {
    json!({
        "sample_spec": {"input_cost_per_token": 0, "output_cost_per_token": 0},
        "image": {"output_cost_per_image": 1},
        "m": {
            "input_cost_per_token": 1, "output_cost_per_token": 5,
            "cache_creation_input_token_cost": 2, "cache_creation_input_token_cost_above_1hr": 3,
            "cache_read_input_token_cost": 0.5,
            "input_cost_per_token_above_200k_tokens": 4, "output_cost_per_token_above_200k_tokens": 7,
            "search_context_cost_per_query": {"search_context_size_medium": 100},
            "provider_specific_entry": {"fast": 6, "us": 1.5},
        },
        "plain": {"input_cost_per_token": 10, "output_cost_per_token": 20},
        "odd": {"input_cost_per_token": 1, "output_cost_per_token": 1, "input_cost_per_token_above_128k_tokens": 2},
    })
}

/// The usage of one response of that model for each of those counters.
fn spent(model: &str, counters: &[Value]) -> Usage {
    let world = World::new();
    for counters in counters {
        let mut row = answer(0);
        (row["message"]["model"], row["message"]["usage"]) = (model.into(), counters.clone());
        world.lead_writes(&[row]);
    }
    world.team.usage_report().unwrap().total
}

fn report(usage: &Usage) -> CostReport {
    usage.cost_report(&Prices::from_litellm(table().to_string()).unwrap())
}

#[test]
fn each_part_is_charged_at_its_own_price() {
    let lifetimes = json!({"ephemeral_5m_input_tokens": 1, "ephemeral_1h_input_tokens": 10});
    let advisor = json!({"type": "advisor_message", "model": "plain", "input_tokens": 2});
    let step = json!({"type": "message", "input_tokens": 150_000});
    let cases = [
        (json!({"input_tokens": 1, "output_tokens": 1, "cache_read_input_tokens": 4}), 8.0),
        (json!({"cache_creation_input_tokens": 11, "cache_creation": lifetimes}), 32.0),
        (json!({"server_tool_use": {"web_search_requests": 2, "web_fetch_requests": 9}}), 200.0),
        (json!({"output_tokens": 2, "speed": "fast"}), 60.0),
        (json!({"output_tokens": 2, "inference_geo": "us"}), 15.0),
        (json!({"input_tokens": 200_000}), 200_000.0),
        (json!({"input_tokens": 200_001, "output_tokens": 1}), 800_011.0),
        (json!({"input_tokens": 300_000, "iterations": [step, step]}), 300_000.0),
        (json!({"input_tokens": 1, "iterations": [advisor]}), 21.0),
        (json!({"iterations": [{"type": "compaction", "output_tokens": 1}]}), 5.0),
    ];
    for (counters, dollars) in &cases {
        let report = report(&spent("m", std::slice::from_ref(counters)));
        assert_eq!((report.total, report.unpriced.len()), (*dollars, 0), "{counters}");
    }
    let (all, dollars): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let prices = Prices::from_litellm(table().to_string()).unwrap();
    assert_eq!(spent("m", &all).cost(&prices).unwrap(), dollars.iter().sum::<f64>());
}

#[test]
fn what_has_no_price_is_listed_and_the_rest_is_priced() {
    let advisor = json!({"type": "advisor_message", "model": "new", "input_tokens": 2});
    let usage =
        spent("plain", &[json!({"input_tokens": 1, "speed": "fast", "iterations": [advisor]})]);
    let report = report(&usage);
    assert_eq!(
        (report.total, Vec::from_iter(report.models.keys())),
        (10.0, vec![&"plain".to_owned()])
    );
    assert!(
        report.unpriced["new"].contains("no price")
            && report.unpriced["plain"].contains("fast mode")
    );

    let is_sure = |tokens| {
        self::report(&spent("odd", &[json!({"input_tokens": tokens})])).unpriced.is_empty()
    };
    assert_eq!([90_000, 150_000, 250_000].map(is_sure), [true, false, true]);
}

#[test]
fn four_prices_still_cover_both_cache_lifetimes() {
    let usage = spent("m", &[json!({"cache_creation": {"ephemeral_1h_input_tokens": 10}})]);
    let prices = Prices::new().model("m", Price::new(0.0, 0.0, 1e6, 0.0));
    assert_eq!(usage.cost(&prices).unwrap(), 10.0);
    assert!(usage.cost_report(&prices).unpriced["m"].contains("one-hour"));
}

#[test]
fn a_table_is_read_as_editors_save_it_and_anything_else_is_refused() {
    let saved = format!("\u{feff}{:#}", table()).replace('\n', "\r\n");
    assert_eq!(Prices::from_litellm(saved), Prices::from_litellm(table().to_string()));
    for text in ["", "prices.json", "[]", r#"{"m": {"input": 3}}"#] {
        assert_eq!(Prices::from_litellm(text).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn a_price_that_is_no_number_leaves_its_model_unpriced() {
    let usage = spent("m", &[json!({"cache_read_input_tokens": 4})]);
    let with_price = |price: Value| {
        let mut table = table();
        table["m"]["cache_read_input_token_cost"] = price;
        let report = usage.cost_report(&Prices::from_litellm(table.to_string()).unwrap());
        (report.total, report.unpriced.len())
    };
    assert_eq!(
        [json!(0.5), json!(null), json!("0.5")].map(with_price),
        [(2.0, 0), (4.0, 0), (0.0, 1)]
    );
}
