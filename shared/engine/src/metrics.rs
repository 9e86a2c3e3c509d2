//! CloudWatch metrics, in the embedded format: one line of a function's log each.

use addonkeeper_core::metric::Metric;
use serde_json::json;

use crate::engine::Engine;

/// Logs `metric` under the target `metrics`, whose messages the functions print bare.
pub(crate) fn emit_metric(engine: &Engine, metric: Metric) {
    let Some(settings) = engine.get_function_settings() else { return };
    let name = metric.to_string();
    let directive = json!({"Namespace": "addonkeeper", "Dimensions": [["Stack"]], "Metrics": [{"Name": name, "Unit": "Count"}]});
    let line = json!({
        "_aws": {"Timestamp": engine.now().as_millisecond(), "CloudWatchMetrics": [directive]},
        "Stack": settings.stack_name,
        name: 1,
    });
    tracing::info!(target: "metrics", "{line}");
}
