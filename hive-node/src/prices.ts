import { nativeModule } from "./addon";
import { callNow } from "./call";

/** Those of the prices that the usage needs. Wrong arguments are left for the call to refuse. */
export function usedPrices(usage: { models?: object }, prices: object): object {
  if (prices?.constructor !== Object) return prices;
  const models = Object.keys(usage?.models ?? {});
  const names = callNow<string[]>(nativeModule, "price_names", { models });
  const present = names.filter((name) => Object.hasOwn(prices, name));
  return Object.fromEntries(present.map((name) => [name, Reflect.get(prices, name)]));
}
