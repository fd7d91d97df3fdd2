// Objects, closures, floating point and text, in another mix than that of work.js.
function Point(i) { this.x = i % 17; this.y = i % 5; }
Point.prototype.distance = function (other) {
    var dx = other.x - this.x, dy = other.y - this.y;
    return Math.sqrt(dx * dx + dy * dy);
};
var points = [], counts = {}, sum = 0;
for (var i = 1; i <= 500; i++) points.push(new Point(i));
points.forEach(function (one) {
    for (var k = 0; k < points.length; k++) sum += one.distance(points[k]);
});
for (i = 0; i < 20000; i++)
    ("item " + i % 700 + " of many").toUpperCase().split(" ").forEach(function (word) {
        counts[word] = (counts[word] || 0) + 1;
    });
print(sum.toFixed(3), Object.keys(counts).length, counts.MANY);
