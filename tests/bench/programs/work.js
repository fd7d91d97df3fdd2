// Strings, arrays, regular expressions, JSON and calls.
var words = [], sum = 0;
for (var i = 1; i <= 20000; i++) words.push((i * 7919 % 100003).toString(16));
JSON.parse(JSON.stringify(words.sort())).forEach(function (word) {
    sum += parseInt(word.replace(/[a-c]+/g, "f"), 16);
});
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
print(sum, fib(28), words[1234]);
